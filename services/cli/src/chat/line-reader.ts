import { createInterface } from 'node:readline';

/** Lines from stdin, typed or piped. Prompts go to stderr, and only when a person is typing. */
export class LineReader {
  readonly interactive = process.stdin.isTTY;

  readonly #readline = createInterface({
    input: process.stdin,
    output: this.interactive ? process.stderr : undefined,
    crlfDelay: Infinity,
  });
  readonly #lines: string[] = [];
  #closed = false;
  #wake = () => {};

  constructor(onInterrupt: () => void) {
    this.#readline.on('line', (line) => {
      if (line.trim() !== '') this.#lines.push(line);
      this.#wake();
    });
    this.#readline.on('close', () => {
      this.#closed = true;
      this.#wake();
    });
    // On a terminal, readline takes Ctrl-C as a key, and there is no signal.
    this.#readline.on('SIGINT', onInterrupt);
    process.on('SIGINT', onInterrupt);
  }

  /** The next line that isn't blank, or nothing at the end of the input. */
  async next(prompt: string): Promise<string | undefined> {
    while (this.#lines.length === 0 && !this.#closed) {
      this.#readline.setPrompt(prompt);
      this.#readline.prompt(true);
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    return this.#lines.shift();
  }

  /** What a person typed before a question was shown is no answer to it. */
  dropTypedAhead(): void {
    if (this.interactive) this.#lines.length = 0;
  }

  close(): void {
    this.#lines.length = 0;
    this.#readline.close();
  }
}
