/** The sub-agents that are at work for one invocation. None outlives it. */
export class RunningSubAgents {
  readonly #running = new Map<Promise<unknown>, AbortController>();

  constructor(private readonly signal: AbortSignal) {}

  async run<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    const abort = () => controller.abort(this.signal.reason);
    this.signal.addEventListener('abort', abort);
    const running = work(controller.signal);
    this.#running.set(running, controller);
    try {
      return await running;
    } finally {
      this.#running.delete(running);
      this.signal.removeEventListener('abort', abort);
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
