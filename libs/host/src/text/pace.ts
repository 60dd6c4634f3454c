/** So a process sends about this many pieces a second at most, however many replies it streams. */
const PIECES_PER_SECOND = 2000;
/** A shorter rest would spare no hop, as models send their text less often. A longer one would make a reply stutter. */
const REST_MS = { least: 20, most: 100 };

/**
 * Spaces out one remote hook's pieces while this process streams many replies. With a hop for every token they would fill
 * the bus's queues, and each new reply's first words would wait behind them.
 */
export class Pace {
  static #streams = 0;

  #hurried = false;
  #endRest: (() => void) | undefined;

  /** Call `end` when the hook has had its last piece. */
  constructor() {
    Pace.#streams++;
  }

  /** The wait before the next piece, if any, after a hop that took this long. */
  rest(hopMs: number): Promise<void> | undefined {
    const restMs = Math.min((Pace.#streams * 1000) / PIECES_PER_SECOND, REST_MS.most) - hopMs;
    if (this.#hurried || restMs < REST_MS.least) return undefined;
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, restMs);
      this.#endRest = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  /** No more text will come, so there is nothing to wait for. */
  hurry(): void {
    this.#hurried = true;
    this.#endRest?.();
  }

  end(): void {
    Pace.#streams--;
  }
}
