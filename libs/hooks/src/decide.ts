import type { Fields } from './data/value.js';
import type { Decision, Evidence } from './events/decision.js';
import type { HookRef } from './events/results.js';
import { EVENTS_BY_NAME } from './events/table.js';
import type { HookCall, Outcome } from './hook.js';
import type { HookSpec } from './registry/spec.js';

export function decisionOf(spec: HookSpec, outcome: Decision['outcome']): Decision {
  const { service, name, version, kind, shadow } = spec;
  const decision: Decision = { service, name, kind, shadow, outcome, changed: [], durationMs: 0 };
  if (version !== undefined) decision.version = version;
  return decision;
}

/** The record of a refusal that the host upholds in a hook's name, such as that of a question that has expired. */
export function standingVeto({ by, reason }: { by: HookRef; reason: string | undefined }): Decision {
  const decision = { service: by.service, name: by.hook, shadow: false, changed: ['cancel'], durationMs: 0 };
  return { ...decision, kind: 'guard', outcome: 'cancelled', ...(reason !== undefined && { reason }) };
}

/** `cancel` and `retry` are on unless they are false or missing: an empty reason counts. */
export function isSet<T>(flag: T): flag is Exclude<T, false | undefined> {
  return flag !== undefined && flag !== false;
}

/** The record of an outcome. A hook that was cut short by an abort has no outcome. */
export function decide(spec: HookSpec, call: HookCall, outcome: Outcome | undefined): Decision {
  if (!outcome) return decisionOf(spec, 'skipped');
  if ('changes' in outcome) return decideOnChanges(spec, call, outcome.changes);
  if ('interrupt' in outcome) return { ...decisionOf(spec, 'interrupted'), reason: outcome.interrupt.name };
  return { ...decisionOf(spec, 'failed'), code: outcome.failure.code, reason: outcome.failure.detail };
}

function decideOnChanges(spec: HookSpec, call: HookCall, changes: Fields): Decision {
  const decision = decisionOf(spec, 'ok');
  for (const field of Object.keys(changes)) {
    if (field === 'evidence' || (!isSet(changes[field]) && !isSet(call.fields[field]))) continue;
    decision.outcome = 'changed';
    decision.changed.push(EVENTS_BY_NAME[spec.event].changeLabels?.[field] ?? field);
  }
  if (isSet(changes.cancel)) decision.outcome = 'cancelled';
  if (typeof changes.cancel === 'string') decision.reason = changes.cancel;
  if (changes.evidence) decision.evidence = changes.evidence as Evidence;
  return decision;
}
