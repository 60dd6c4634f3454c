import { assertFits } from '../data/schema.js';
import { type Fields, InvalidValue } from '../data/value.js';
import { type Failure, invalidChange } from '../errors.js';
import { type InterruptRequest, interruptRequestSchema } from '../events/results.js';
import { EVENTS_BY_NAME } from '../events/table.js';
import type { Hook, HookCall, Outcome } from '../hook.js';
import type { HookSpec } from '../registry/spec.js';
import { checkChanges, oversize } from './check-changes.js';
import { withDeadline } from './deadline.js';
import { type Decision, decisionOf } from './decision.js';

/** A hook's answer once it is checked. It has at most one of `changes`, `interrupt` and `failure`. */
export interface Verdict {
  readonly decision: Decision;
  readonly changes?: Fields;
  readonly interrupt?: InterruptRequest;
  readonly failure?: Failure;
}

/** The one way in which the chain runs a hook: within its deadline, and taking nothing on trust. */
export async function hop(hook: Hook, call: HookCall, abort?: AbortSignal): Promise<Verdict> {
  const started = performance.now();
  const failure = oversize(hook.spec.event, call.fields);
  const outcome = failure ? { failure } : await withDeadline(hook, call, abort);
  const verdict = outcome ? verdictOn(hook.spec, call, outcome) : { decision: decisionOf(hook.spec, 'skipped') };
  verdict.decision.durationMs = performance.now() - started;
  if (outcome?.replica) verdict.decision.replica = outcome.replica;
  return verdict;
}

/** `cancel`, `retry` and `endTurn` are on unless they are false or missing: an empty reason counts. */
export function isSet<T>(flag: T): flag is Exclude<T, false | undefined> {
  return flag !== undefined && flag !== false;
}

export function verdictOn(spec: HookSpec, call: HookCall, outcome: Outcome): Verdict {
  try {
    if ('failure' in outcome) return failed(spec, outcome.failure);
    return 'interrupt' in outcome ? interrupted(spec, outcome.interrupt) : answered(spec, call, outcome.changes);
  } catch (error) {
    if (error instanceof InvalidValue) return failed(spec, invalidChange(spec.event, error.message));
    throw error;
  }
}

function failed(spec: HookSpec, failure: Failure): Verdict {
  return { decision: { ...decisionOf(spec, 'failed'), code: failure.code, reason: failure.detail }, failure };
}

function interrupted(spec: HookSpec, interrupt: InterruptRequest): Verdict {
  if (!EVENTS_BY_NAME[spec.event].approves) throw new InvalidValue("it can't be interrupted");
  assertFits(interruptRequestSchema, interrupt, ['interrupt']);
  return { decision: { ...decisionOf(spec, 'interrupted'), reason: interrupt.name }, interrupt };
}

function answered(spec: HookSpec, call: HookCall, changes: Fields): Verdict {
  const decision = decisionOf(spec, 'ok');
  if (Object.keys(changes).length === 0) return { decision };

  const type = EVENTS_BY_NAME[spec.event];
  checkChanges(type, spec, changes, call.fields);
  const tooLarge = oversize(spec.event, { ...call.fields, ...changes });
  if (tooLarge) return failed(spec, tooLarge);

  decision.changed = Object.keys(changes)
    .filter((field) => isSet(changes[field]) || isSet(call.fields[field]))
    .map((field) => type.changeLabels?.[field] ?? field);
  if (isSet(changes.cancel)) decision.outcome = 'cancelled';
  else if (decision.changed.length > 0) decision.outcome = 'changed';
  if (typeof changes.cancel === 'string') decision.reason = changes.cancel;
  return { decision, changes };
}
