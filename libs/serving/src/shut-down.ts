import { settleWithin } from 'hookbus/internal/async';
import type { Calls } from './calls/calls.js';
import type { Listener } from './listener.js';

/** For the After events of invocations that had to be aborted. */
const UNWIND_MS = 3000;
/** For the last bytes to leave. A health watch never ends by itself. */
const DISCONNECT_MS = 1000;

/** Lets calls finish for `drainMs`, and aborts the rest. It keeps listening meanwhile, so that health checks get an answer. */
export async function shutDown(
  calls: Pick<Calls, 'drain' | 'abortAll'>,
  listeners: readonly Listener[],
  drainMs: number,
): Promise<void> {
  const drained = calls.drain();
  for (const listener of listeners) listener.updateHealth?.();
  await settleWithin(drainMs, drained);
  calls.abortAll();
  await settleWithin(UNWIND_MS, drained);
  await settleWithin(DISCONNECT_MS, Promise.all(listeners.map((listener) => listener.close())));
  for (const listener of listeners) listener.destroy();
}
