/** How a hook, in whatever process, tells the test what it saw and waits for its cue. */
export interface Probe {
  /** Resolves once the test has the value, so awaited notes are in true order across processes. */
  readonly note: (value: unknown) => Promise<void>;
  /** Resolves once anyone has noted this text. */
  readonly until: (cue: string) => Promise<void>;
}

/** The test's end of a probe. */
export class Journal implements Probe {
  readonly seen: unknown[] = [];
  readonly #waiting: { cue: string; resolve: () => void }[] = [];

  readonly note = async (value: unknown): Promise<void> => {
    this.seen.push(structuredClone(value));
    for (const { cue, resolve } of this.#waiting) if (cue === value) resolve();
  };

  readonly until = async (cue: string): Promise<void> => {
    if (!this.seen.includes(cue)) await new Promise<void>((resolve) => this.#waiting.push({ cue, resolve }));
  };
}
