import { untilAborted } from 'hookbus/internal/async';
import { type Diagnosis, toModelError } from './diagnosis.js';
import { ModelError } from './model.js';

const DEFAULT_IDLE_TIMEOUT_MS = 180_000;

interface Watch {
  /** The model, as error messages name it. */
  readonly subject: string;
  readonly signal: AbortSignal;
  readonly idleTimeoutMs: number | undefined;
  readonly diagnose: (error: unknown) => Diagnosis;
}

/**
 * Yields a provider's events, and throws only a `ModelError` or the signal's reason.
 * The signal that `open` gets aborts however the stream ends, so no connection outlives its call.
 */
export async function* watchStream<Event>(
  open: (signal: AbortSignal) => Promise<AsyncIterable<Event>>,
  { subject, signal, idleTimeoutMs = DEFAULT_IDLE_TIMEOUT_MS, diagnose }: Watch,
): AsyncGenerator<Event> {
  signal.throwIfAborted();
  const call = new AbortController();
  const abort = () => call.abort(signal.reason);
  signal.addEventListener('abort', abort);
  const idle = setTimeout(() => {
    const detail = `sent nothing for ${idleTimeoutMs} ms. Try again, or raise idleTimeoutMs.`;
    call.abort(toModelError(subject, { code: 'transient', detail }));
  }, idleTimeoutMs);
  try {
    call.signal.throwIfAborted();
    const events = (await untilAborted(call.signal, open(call.signal)))[Symbol.asyncIterator]();
    while (true) {
      idle.refresh();
      const next = await untilAborted(call.signal, events.next());
      if (next.done) return;
      yield next.value;
    }
  } catch (error) {
    call.signal.throwIfAborted();
    throw error instanceof ModelError ? error : toModelError(subject, diagnose(error), error);
  } finally {
    clearTimeout(idle);
    signal.removeEventListener('abort', abort);
    call.abort();
  }
}
