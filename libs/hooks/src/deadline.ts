import { toErrorInfo } from './events/results.js';
import { Halt, outOfTime } from './halt.js';
import type { Hook, HookCall, Outcome } from './hook.js';

/**
 * Runs a hook for no longer than its `timeoutMs`, and never rejects. Resolves with nothing if the
 * caller halts it first. Either way the hook is told, and its late answer is ignored.
 */
export function withDeadline(hook: Hook, call: HookCall, halt = new Halt()): Promise<Outcome | undefined> {
  const { timeoutMs, event } = hook.spec;
  const deadline = performance.now() + timeoutMs;

  return new Promise((resolve) => {
    const finish = (outcome?: Outcome) => {
      clearTimeout(timer);
      resolve(outcome);
    };
    const onTimeout = () => {
      const detail = `did not answer ${event} within ${timeoutMs} ms. Check that it is healthy, or raise its timeoutMs.`;
      finish({ failure: { code: 'timeout', detail } });
      halt.halt(outOfTime());
    };
    const timer = setTimeout(onTimeout, timeoutMs);
    halt.onHalt(finish);
    if (halt.halted) return;

    hook.run(call, halt).then(
      // A hook that blocks the thread beats the timer however long it takes.
      (outcome) => (performance.now() > deadline ? onTimeout() : finish(outcome)),
      (cause: unknown) => {
        const detail = `could not be run on ${event}: ${toErrorInfo(cause).message}`;
        finish({ failure: { code: 'unavailable', detail, cause } });
      },
    );
  });
}
