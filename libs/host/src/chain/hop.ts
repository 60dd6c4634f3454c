import type { Halt, Hook, HookCall, HookSpec, Outcome, Verdict } from 'hookbus/internal/contract';
import { decide, evidenceSchema, invalidChange, withDeadline } from 'hookbus/internal/contract';
import { EVENTS_BY_NAME, interruptRequestSchema, whyNotWritable } from 'hookbus/internal/events';
import {
  assertFits,
  assertFitsOnce,
  type Fields,
  hasFitted,
  InvalidValue,
  MAX_EVENT_BYTES,
  sizeOf,
} from 'hookbus/internal/values';
import { z } from 'zod';

const NONE: Readonly<Fields> = {};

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
  return {
    decision,
    changes: changes && 'evidence' in changes ? withoutEvidence(changes) : changes,
    interrupt,
    failure,
  };
}

function withoutEvidence({ evidence: _evidence, ...changes }: Fields): Fields {
  return changes;
}

/** The outcome itself if the hook was entitled to all of it, and otherwise the hook's failure. */
function checkOutcome(spec: HookSpec, { fields }: HookCall, outcome: Outcome): Outcome {
  try {
    if ('interrupt' in outcome) {
      if (!EVENTS_BY_NAME[spec.event].approves) throw new InvalidValue("it can't be interrupted");
      assertFits(interruptRequestSchema, outcome.interrupt, ['interrupt']);
    } else if ('changes' in outcome && Object.keys(outcome.changes).length > 0) {
      checkChanges(spec, outcome.changes, fields);
      return oversize(spec.event, fields, outcome.changes) ?? outcome;
    }
    return outcome;
  } catch (error) {
    if (error instanceof InvalidValue) return { failure: invalidChange(spec.event, error.message) };
    throw error;
  }
}

function checkChanges(spec: HookSpec, changes: Fields, before: Readonly<Fields>): void {
  const type = EVENTS_BY_NAME[spec.event];
  for (const field of Object.keys(changes)) {
    const problem = whyNotWritable(type, spec, field);
    if (problem) throw new InvalidValue(problem);
    const schema = field === 'evidence' ? evidenceSchema.optional() : (type.writes[field] as z.ZodType);
    checkField(schema, field, changes[field], before[field]);
  }
  type.check?.(changes, before);
}

function checkField(schema: z.ZodType, field: string, value: unknown, before: unknown): void {
  if (!(schema instanceof z.ZodArray && Array.isArray(value) && Array.isArray(before))) {
    assertFits(schema, value, [field]);
    return;
  }
  // The items that were there before have been checked, so the cost follows the change.
  const trimmed = before.length - value.length;
  let old: Set<unknown> | undefined;
  for (let index = 0; index < value.length; index++) {
    const item: unknown = value[index];
    const isInPlace =
      item !== undefined && (item === before[index] || (index + trimmed >= 0 && item === before[index + trimmed]));
    // A hook that makes the same edit on every call pays for it once.
    if (isInPlace || hasFitted(schema.element, item)) continue;
    old ??= new Set(before);
    if (!old.has(item)) assertFitsOnce(schema.element as z.ZodType, item, [field, index]);
  }
}

/** The failure of a hook whose event is past the size limit, either as it came or as the hook left it. */
function oversize(event: string, fields: Readonly<Fields>, changes: Readonly<Fields> = NONE): Outcome | undefined {
  let size = 0;
  for (const field in fields) if (field !== 'history' && !(field in changes)) size += sizeOf(fields[field]);
  for (const field in changes) if (field !== 'history') size += sizeOf(changes[field]);
  if (size <= MAX_EVENT_BYTES) return undefined;
  const limit = `the limit is ${MAX_EVENT_BYTES / 2 ** 20} MiB`;
  const detail = `can't pass on ${event}: it holds ${size} bytes, and ${limit}. Pass large data by a link or a key.`;
  return { failure: { code: 'too_large', detail } };
}
