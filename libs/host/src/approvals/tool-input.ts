import { HookbusError, type ToolUse } from 'hookbus';
import type { FilledInput } from 'hookbus/internal/events';
import {
  anyObject,
  checkDepth,
  copy,
  type Fields,
  InvalidValue,
  isPlainObject,
  isSame,
  validatedCopy,
} from 'hookbus/internal/values';
import { digestOf } from './questions.js';

/** Applies a tool's schema, with its defaults and transforms. It throws for input that doesn't fit. */
export type ParseInput = (input: Fields) => unknown;

/** What the tool's own code is to be given, or why it must not run. */
export type ParsedInput = { readonly value: unknown } | { readonly error: unknown };

/** Input that never reaches a tool's own code. Its message is for the model. */
export class ToolInputError extends HookbusError<'invalid_input'> {
  override readonly name = 'ToolInputError';

  constructor(message: string, options?: ErrorOptions) {
    super('invalid_input', message, options);
  }
}

/**
 * Parses a call's input, and returns the call as guards are to judge it: with the JSON form of the very value that the
 * tool will get. `filled` remembers that form, so that a random default is the same after a pause and in a retry.
 */
export async function parseCall(
  toolUse: ToolUse,
  parse: ParseInput,
  filled: Map<string, FilledInput>,
): Promise<{ toolUse: ToolUse; parsed: ParsedInput }> {
  const { toolUseId, name, input: given } = toolUse;
  try {
    let value = await parse(copy(given));
    const earlier = filled.get(toolUseId);
    if (earlier && earlier.digest === digestOf([name, given])) value = await asBefore(value, earlier.input, parse);
    const input = inputOf(value);
    // A schema may reorder keys, which would change the call's fingerprint for nothing.
    if (isSame(given, input)) return { toolUse, parsed: { value } };
    filled.set(toolUseId, { toolUseId, digest: digestOf([name, given]), input });
    return { toolUse: { ...toolUse, input }, parsed: { value } };
  } catch (error) {
    if (!(error instanceof InvalidValue)) return { toolUse, parsed: { error } };
    const problem = `The tool's schema turns this input into something that has no JSON form: ${error.message}.`;
    return { toolUse, parsed: { error: new ToolInputError(problem) } };
  }
}

/** An event's input is an object, so any other value goes under the key `value`. */
function inputOf(value: unknown): Fields {
  const json = jsonFormOf(value);
  return validatedCopy(anyObject, isPlainObject(json) ? json : { value: json });
}

/** As `JSON.stringify` sees a value, except that it hides nothing from a guard: not a Set's items, nor a NaN. */
function jsonFormOf(value: unknown, depth = 0): unknown {
  if (typeof value === 'bigint' || value instanceof RegExp) return String(value);
  if (typeof value === 'function' || typeof value === 'symbol') return undefined;
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  checkDepth(depth);
  const inner = (part: unknown) => jsonFormOf(part, depth + 1);
  if ('toJSON' in value && typeof value.toJSON === 'function') return inner(value.toJSON());
  if (Array.isArray(value) || value instanceof Set) return Array.from(value, (item) => inner(item) ?? null);
  const entries = value instanceof Map || value instanceof URLSearchParams ? [...value] : Object.entries(value);
  const byKey = new Map(entries.map(([key, field]) => [key as unknown, inner(field)]));
  const fitsObject = byKey.size === entries.length && entries.every(([key]) => typeof key === 'string');
  return fitsObject ? Object.fromEntries(byKey) : inner(entries);
}

/**
 * The stored form can't simply be parsed again, as a transform may not be idempotent, and it can't be used as it is, as
 * the tool may expect dates or instances. So the fresh value is kept, and only the parts that differ are put back.
 */
async function asBefore(fresh: unknown, stored: Fields, parse: ParseInput): Promise<unknown> {
  const mended = putBack(fresh, isPlainObject(jsonFormOf(fresh)) ? stored : stored.value);
  if (isSame(stored, inputOf(mended))) return mended;
  try {
    const reparsed = await parse(copy(stored));
    return isSame(stored, inputOf(reparsed)) ? reparsed : mended;
  } catch {
    // The schema has changed, or makes a value that can't be made again. Guards then judge the new input.
    return mended;
  }
}

function putBack(fresh: unknown, stored: unknown): unknown {
  if (stored === undefined || isSame(stored, jsonFormOf(fresh))) return fresh;
  if (isPlainObject(fresh) && isPlainObject(stored)) {
    const storedAt = (key: string) => (Object.hasOwn(stored, key) ? stored[key] : undefined);
    return Object.fromEntries(Object.entries(fresh).map(([key, field]) => [key, putBack(field, storedAt(key))]));
  }
  if (Array.isArray(fresh) && Array.isArray(stored) && fresh.length === stored.length) {
    return fresh.map((item, index) => putBack(item, stored[index]));
  }
  if (fresh instanceof Date && typeof stored === 'string') return new Date(stored);
  if (typeof fresh === 'bigint' && typeof stored === 'string' && /^-?\d+$/.test(stored)) return BigInt(stored);
  const isJson = isSame(jsonFormOf(fresh), fresh);
  return isJson && (typeof fresh === typeof stored || fresh === null || stored === null) ? copy(stored) : fresh;
}
