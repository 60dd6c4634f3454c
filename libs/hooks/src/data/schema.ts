import { z } from 'zod';
import { copy, type Fields, InvalidValue, isPlainObject } from './value.js';
import { countValues } from './value-count.js';

/** How deep the free-form parts of an event may nest. It leaves room for the message around them. */
export const MAX_NESTING = 64;

function nestsWithin(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return true;
  if (levels === 0) return false;
  if (Array.isArray(value)) return value.every((item) => nestsWithin(item, levels - 1));
  for (const key in value) if (!nestsWithin((value as Fields)[key], levels - 1)) return false;
  return true;
}

export const anyValue = z
  .unknown()
  .refine((value) => nestsWithin(value, MAX_NESTING), `nested more than ${MAX_NESTING} deep`);

export const anyObject = anyValue.refine(isPlainObject, 'expected an object') as z.ZodType<Fields>;

/** Throws `InvalidValue` unless `value` fits. It keeps `value` itself, as zod's output drops `__proto__` keys. */
export function assertFits<T>(
  schema: z.ZodType<T>,
  value: unknown,
  path: readonly PropertyKey[] = [],
): asserts value is T {
  const issues = schema.safeParse(value).error?.issues;
  // A misspelt key also leaves one missing, and it is the better thing to name.
  const issue = issues?.find(({ code }) => code === 'unrecognized_keys') ?? issues?.[0];
  if (!issue) return;
  const where = z.core.toDotPath([...path, ...issue.path]);
  throw new InvalidValue(where ? `${where}: ${issue.message}` : issue.message);
}

const fitted = new WeakMap<object, z.core.$ZodType>();

/** Whether `assertFitsOnce` has passed this very value. */
export function hasFitted(schema: z.core.$ZodType, value: unknown): boolean {
  return fitted.get(value as object) === schema;
}

/** `assertFits` for an object that is never edited in place, so that it need not be checked again. */
export function assertFitsOnce<T>(
  schema: z.ZodType<T>,
  value: unknown,
  path: readonly PropertyKey[],
): asserts value is T {
  assertFits(schema, value, path);
  fitted.set(value as object, schema);
}

/** A checked copy of a value from outside: a caller, a model or a tool. Throws `InvalidValue`. */
export function validatedCopy<T>(schema: z.ZodType<T>, value: unknown): T {
  // A list is a whole conversation, whose messages were each counted when they came.
  if (!Array.isArray(value)) countValues(value);
  const own = copy(value);
  assertFits(schema, own);
  return own;
}
