import type { Halt } from 'hookbus/internal/contract';

/**
 * Lets a bounded number of hooks run at once, and a bounded number wait their turn. Every hop passes through here,
 * so a free slot costs no promise, closure or event, as it would in a general queue. With p-queue the runner takes
 * twice the CPU time for each hook, and five times once hooks have to wait.
 */
export class Slots {
  readonly #waiting = new Set<() => void>();
  #running = 0;

  constructor(
    private readonly concurrency: number,
    private readonly maxQueue: number,
  ) {}

  get running(): number {
    return this.#running;
  }

  get queued(): number {
    return this.#waiting.size;
  }

  get full(): boolean {
    return this.#running >= this.concurrency && this.#waiting.size >= this.maxQueue;
  }

  /** Whether a slot was taken, which the caller must then release. One that is halted leaves the queue at once. */
  acquire(halt: Halt): boolean | Promise<boolean> {
    if (this.#running < this.concurrency) {
      this.#running++;
      return true;
    }
    return new Promise((resolve) => {
      const admit = () => resolve(true);
      this.#waiting.add(admit);
      halt.onHalt(() => {
        if (this.#waiting.delete(admit)) resolve(false);
      });
    });
  }

  release(): void {
    const next = this.#waiting.size > 0 && this.#waiting.values().next().value;
    if (!next) {
      this.#running--;
      return;
    }
    this.#waiting.delete(next);
    next();
  }
}
