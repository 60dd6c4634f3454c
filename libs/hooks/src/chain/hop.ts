import type { Fields } from '../data/value.js';
import type { Failure } from '../errors.js';
import type { InterruptRequest } from '../events/results.js';
import type { Halt } from '../halt.js';
import type { Hook, HookCall } from '../hook.js';
import { checkOutcome, oversize } from './check-outcome.js';
import { withDeadline } from './deadline.js';
import { type Decision, decide } from './decision.js';

/** A hook's outcome once it is checked. It has at most one of `changes`, `interrupt` and `failure`. */
export interface Verdict {
  readonly decision: Decision;
  readonly changes?: Fields;
  readonly interrupt?: InterruptRequest;
  readonly failure?: Failure;
}

/** The one way in which the chain runs a hook: within its deadline, and taking nothing on trust. */
export async function hop(hook: Hook, call: HookCall, halt: Halt): Promise<Verdict> {
  const { spec } = hook;
  const started = performance.now();
  const given = oversize(spec.event, call.fields) ?? (await withDeadline(hook, call, halt));
  const outcome = given && checkOutcome(spec, call, given);
  const decision = decide(spec, call, outcome);
  decision.durationMs = performance.now() - started;
  if (given?.replica) decision.replica = given.replica;
  const { changes, interrupt, failure } = (outcome ?? {}) as Partial<Verdict>;
  return { decision, changes, interrupt, failure };
}
