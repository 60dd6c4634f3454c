import { setTimeout as delay } from 'node:timers/promises';

/** Waits for `work` to end either way, but no longer than `ms`. */
export async function settleWithin(ms: number, work: Promise<unknown>): Promise<void> {
  const timer = new AbortController();
  await Promise.race([work, delay(ms, undefined, { signal: timer.signal })]).catch(() => {});
  timer.abort();
}
