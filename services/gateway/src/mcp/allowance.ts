const WINDOW_MS = 1000;

/** Admits so many things of each kind in a second. */
export class Allowance {
  readonly #taken = new Map<string, number>();
  #renewsAt = 0;

  constructor(private readonly perSecond: number) {}

  take(kind: string): boolean {
    const now = performance.now();
    if (now >= this.#renewsAt) {
      this.#taken.clear();
      this.#renewsAt = now + WINDOW_MS;
    }
    const taken = (this.#taken.get(kind) ?? 0) + 1;
    this.#taken.set(kind, taken);
    return taken <= this.perSecond;
  }
}
