import type { Sink } from './sink.js';

/**
 * Keeps text until every guard has let it go. Guards can't change text, so it is enough to count how far each has got.
 * The end of a block counts as one character.
 */
export class Gate implements Sink {
  /** The blocks that are not yet wholly released. All but the last have ended. */
  readonly #blocks = [''];
  readonly #guards: { passed: number }[] = [];
  #released = 0;

  constructor(private readonly next: Sink) {}

  write(text: string): void {
    this.#blocks[this.#blocks.length - 1] += text;
  }

  endBlock(): void {
    this.#blocks.push('');
  }

  close(): void {}

  /** Where one more guard sends what it lets go. */
  addGuard(): Sink {
    const guard = { passed: 0 };
    this.#guards.push(guard);
    const advance = (count: number) => {
      guard.passed += count;
      this.#release();
    };
    return { write: (text) => advance(text.length), endBlock: () => advance(1), close() {} };
  }

  #release(): void {
    const passedByAll = Math.min(...this.#guards.map(({ passed }) => passed));
    while (this.#released < passedByAll) {
      const block = this.#blocks[0] as string;
      const text = block.slice(0, passedByAll - this.#released);
      this.#released += text.length || 1;
      if (text === '') {
        this.#blocks.shift();
        this.next.endBlock();
      } else {
        this.#blocks[0] = block.slice(text.length);
        this.next.write(text);
      }
    }
  }
}
