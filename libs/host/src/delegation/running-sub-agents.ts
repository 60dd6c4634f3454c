/** The sub-agents that are at work for one invocation. None outlives it. */
export class RunningSubAgents {
  readonly #running = new Map<Promise<unknown>, AbortController>();

  constructor(private readonly signal: AbortSignal) {}

  /** The signal that `work` gets aborts with the invocation's, and with any of `others`. */
  async run<T>(others: readonly AbortSignal[], work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const signals = [this.signal, ...others];
    for (const signal of signals) signal.throwIfAborted();
    const controller = new AbortController();
    const abort = () => controller.abort(signals.find(({ aborted }) => aborted)?.reason);
    for (const signal of signals) signal.addEventListener('abort', abort);
    const running = work(controller.signal);
    this.#running.set(running, controller);
    try {
      return await running;
    } finally {
      this.#running.delete(running);
      for (const signal of signals) signal.removeEventListener('abort', abort);
    }
  }

  /** Resolves once those that nobody waits for any more have fired their After events. */
  async stop(): Promise<void> {
    for (const controller of this.#running.values()) {
      controller.abort(new DOMException("The sub-agent's parent has ended.", 'AbortError'));
    }
    await Promise.allSettled(this.#running.keys());
  }
}
