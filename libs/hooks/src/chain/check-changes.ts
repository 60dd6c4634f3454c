import { z } from 'zod';
import { assertFits } from '../data/schema.js';
import { MAX_EVENT_BYTES, sizeOf } from '../data/size.js';
import { type Fields, InvalidValue } from '../data/value.js';
import type { Failure } from '../errors.js';
import type { EventType } from '../events/event-type.js';
import { whyNotWritable } from '../events/field-names.js';
import type { HookSpec } from '../registry/spec.js';

/** Throws `InvalidValue` unless this hook may make all of these changes. */
export function checkChanges(type: EventType, spec: HookSpec, changes: Fields, before: Readonly<Fields>): void {
  for (const field of Object.keys(changes)) {
    const problem = whyNotWritable(type, spec, field);
    if (problem) throw new InvalidValue(problem);
    checkField(type.writes[field] as z.ZodType, field, changes[field], before[field]);
  }
  type.check?.(changes, before);
}

function checkField(schema: z.ZodType, field: string, value: unknown, before: unknown): void {
  if (!(schema instanceof z.ZodArray && Array.isArray(value) && Array.isArray(before))) {
    assertFits(schema, value, [field]);
    return;
  }
  // The items that were there before have been checked, so the cost follows the change.
  const checked = new Set(before);
  value.forEach((item, index) => {
    if (!checked.has(item)) assertFits(schema.element as z.ZodType, item, [field, index]);
  });
}

/** The failure of a hook whose event is past the size limit, either as it came or as the hook left it. */
export function oversize(event: string, fields: Readonly<Fields>): Failure | undefined {
  let size = 0;
  for (const field in fields) if (field !== 'history') size += sizeOf(fields[field]);
  if (size <= MAX_EVENT_BYTES) return undefined;
  const mebibytes = (bytes: number) => `${Number((bytes / 2 ** 20).toFixed(1))} MiB`;
  const detail = `met a ${event} of ${mebibytes(size)}, and the limit is ${mebibytes(MAX_EVENT_BYTES)}. Send large data by reference.`;
  return { code: 'too_large', detail };
}
