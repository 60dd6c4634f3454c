/**
 * Tells work that its answer is no longer wanted. It stands in for an `AbortController` on the path of
 * every hop, where making a real signal would cost more than the rest of the hop's bookkeeping together.
 */
export class Halt {
  halted = false;

  #reason: unknown;
  #listeners: (() => void)[] = [];
  #controller: AbortController | undefined;

  /** A real signal, made when someone first asks. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.halted) this.#controller.abort(this.#reason);
    return this.#controller.signal;
  }

  halt(reason: unknown): void {
    if (this.halted) return;
    this.halted = true;
    this.#reason = reason;
    for (const listener of this.#listeners.splice(0)) listener();
    this.#controller?.abort(reason);
  }

  /** A `Halt` lasts for one hop, so a listener is never removed. */
  onHalt(listener: () => void): void {
    if (this.halted) listener();
    else this.#listeners.push(listener);
  }
}

export function outOfTime(): DOMException {
  return new DOMException('The hook ran out of time.', 'TimeoutError');
}
