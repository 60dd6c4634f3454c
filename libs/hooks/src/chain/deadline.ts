import { toErrorInfo } from '../events/results.js';
import type { Hook, HookCall, Outcome } from '../hook.js';

/**
 * Runs a hook for no longer than its `timeoutMs`, and never rejects. Resolves with nothing if
 * `abort` fires first. Either way the hook's own signal aborts, and its late answer is ignored.
 */
export function withDeadline(hook: Hook, call: HookCall, abort?: AbortSignal): Promise<Outcome | undefined> {
  if (abort?.aborted) return Promise.resolve(undefined);
  const { timeoutMs, event } = hook.spec;
  const controller = new AbortController();
  const deadline = performance.now() + timeoutMs;

  return new Promise((resolve) => {
    const finish = (outcome: Outcome | undefined) => {
      clearTimeout(timer);
      abort?.removeEventListener('abort', onAbort);
      resolve(outcome);
    };
    const onAbort = () => {
      finish(undefined);
      controller.abort(abort?.reason);
    };
    const onTimeout = () => {
      const detail = `did not answer ${event} within ${timeoutMs} ms. Check that it is healthy, or raise its timeoutMs.`;
      finish({ failure: { code: 'timeout', detail } });
      controller.abort(new DOMException('The hook ran out of time.', 'TimeoutError'));
    };
    const timer = setTimeout(onTimeout, timeoutMs);
    abort?.addEventListener('abort', onAbort);

    hook.run(call, controller.signal).then(
      // A hook that blocks the thread beats the timer however long it takes.
      (outcome) => (performance.now() > deadline ? onTimeout() : finish(outcome)),
      (cause: unknown) => {
        const detail = `could not be run on ${event}: ${toErrorInfo(cause).message}`;
        finish({ failure: { code: 'unavailable', detail, cause } });
      },
    );
  });
}
