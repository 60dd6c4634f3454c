import { decide, type Halt, type Hook, type HookCall, type Verdict, withDeadline } from 'hookbus/internal/contract';
import { checkOutcome, oversize } from './check-outcome.js';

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
