import { settleWithin } from 'hookbus/internal/async';
import type { ClaimedSession } from 'hookbus/internal/contract';

/** Long enough that a caller who tries again at once doesn't find the conversation busy, unless the store is in trouble. */
const RELEASE_PATIENCE_MS = 1000;

/** A claim that is asked for while the bus checks its catalog, before the hook that needs it runs. */
export class EarlyClaim {
  readonly #controller = new AbortController();
  readonly #claiming: Promise<ClaimedSession>;
  #taken = false;

  constructor(claim: (signal: AbortSignal) => Promise<ClaimedSession>) {
    this.#claiming = claim(this.#controller.signal);
    this.#claiming.catch(() => {});
  }

  /** From here on, releasing it is the caller's job. */
  take(signal: AbortSignal): Promise<ClaimedSession> {
    this.#taken = true;
    if (signal.aborted) this.#controller.abort(signal.reason);
    else signal.addEventListener('abort', () => this.#controller.abort(signal.reason));
    return this.#claiming;
  }

  /** For an invocation that ended before its hooks ran. Never rejects. */
  async releaseUnlessTaken(): Promise<void> {
    if (this.#taken) return;
    const releasing = this.#claiming.then((session) => session.release()).catch(() => {});
    await settleWithin(RELEASE_PATIENCE_MS, releasing);
    this.#controller.abort();
  }
}
