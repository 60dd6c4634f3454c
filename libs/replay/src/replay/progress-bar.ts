const WIDTH = 30;
const REDRAW_MS = 100;

/** One line on a terminal that is redrawn in place. Anywhere else it prints nothing. */
export class ProgressBar {
  #drawnAt = -Infinity;

  constructor(
    private readonly totalBytes: number,
    private readonly stream = process.stderr,
  ) {}

  update(bytes: number, events: number): void {
    if (!this.stream.isTTY || performance.now() - this.#drawnAt < REDRAW_MS) return;
    this.#drawnAt = performance.now();
    // A pipe has no size.
    const share = this.totalBytes > 0 ? Math.min(1, bytes / this.totalBytes) : undefined;
    const bar =
      share === undefined ? '' : `[${'#'.repeat(share * WIDTH).padEnd(WIDTH, '-')}] ${Math.floor(share * 100)}% `;
    this.stream.write(`\r${bar}${events} events`);
  }

  clear(): void {
    if (!this.stream.isTTY) return;
    this.stream.cursorTo(0);
    this.stream.clearLine(0);
  }
}
