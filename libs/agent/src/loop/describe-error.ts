import type { ErrorInfo } from 'hookbus';
import { toErrorInfo } from 'hookbus/host';

/** An error as After events show it. An abort has the code `aborted`, whatever reason the caller gave. */
export function describeError(error: unknown, signal: AbortSignal): ErrorInfo {
  const info = toErrorInfo(error);
  return signal.aborted && error === signal.reason ? { ...info, code: 'aborted' } : info;
}
