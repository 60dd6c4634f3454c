import { setTimeout as delay } from 'node:timers/promises';
import type { ErrorInfo, Usage } from 'hookbus';
import { HookError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import type { Chain } from './chain/chain.js';
import type { Fired } from './chain/firing.js';

/** What every loop that fires the events must do alike, so that a hook has the same effect in each. */

export const MAX_ATTRIBUTE_BYTES = 64 * 1024;
export const DEFAULT_MAX_ATTEMPTS = 10;

/** What the caller reads when a hook cancelled and gave no reason. */
export const CANCELLED = 'The request was cancelled.';

/** What the model reads when a call has no real result. None of it mentions hooks. */
export const NO_RESULT = {
  cancelled: 'The tool call was cancelled.',
  notRun: 'The tool was not run.',
  declined: 'The tool was not run: the call was declined.',
  unapproved: 'The tool was not run again, as that would need a new approval.',
  withheld: 'The tool ran, but its result is not available.',
  unknown: 'The run stopped during this call. Its outcome is unknown: the tool may or may not have run.',
} as const;

/** An error as After events show it. An abort has the code `aborted`, whatever reason the caller gave. */
export function describeError(error: unknown, signal: AbortSignal): ErrorInfo {
  const info = toErrorInfo(error);
  return signal.aborted && error === signal.reason ? { ...info, code: 'aborted' } : info;
}

interface Retrying {
  readonly chain: Chain;
  readonly signal: AbortSignal;
  readonly maxAttempts: number;
}

/** Waits as long as a hook asked, or until an abort. At the limit it fails that hook instead. */
export async function waitToRetry(
  { chain, signal, maxAttempts }: Retrying,
  event: string,
  { fields, writers }: Fired<{ attempt: number; retry?: boolean | { afterMs: number } }>,
): Promise<void> {
  if (fields.attempt >= maxAttempts) {
    const detail = `asked for a retry after ${fields.attempt} attempts, which is maxAttempts. Make it look at event.attempt.`;
    chain.failure ??= new HookError({ ...writers.retry, event }, { code: 'invalid', detail });
  } else if (typeof fields.retry === 'object') {
    await delay(fields.retry.afterMs, undefined, { signal }).catch(() => {});
  }
}

export function addUsage(total: Usage, usage: Usage): void {
  for (const kind of Object.keys(usage) as (keyof Usage)[]) total[kind] = (total[kind] ?? 0) + (usage[kind] ?? 0);
}
