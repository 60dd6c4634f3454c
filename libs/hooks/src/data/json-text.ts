import { fromBytesTag, toBytesTag } from './bytes-tag.js';
import { checkDepth, type Fields, InvalidValue, MAX_DEPTH, put } from './value.js';
import { countJsonValues, MAX_BUS_VALUES } from './value-count.js';

/** Shorter text can't hold enough values or levels to matter, and is spared the count. */
const COUNT_FROM_LENGTH = 256 * 1024;

/** Keeps bytes out of the text, which then holds `{"$attachment": id}` in their place. */
export interface Attachments {
  attach(bytes: Uint8Array): number;
  find(id: number): Uint8Array;
}

/**
 * Values as JSON text, without loss. What JSON lacks becomes a tag, an object whose one key starts
 * with a single `$`: `{"$bytes": "<base64>"}` and `{"$zero": "-"}`. A key of the value's own that
 * starts with `$` gets a second one. Unlike raw UTF-8, JSON text keeps broken surrogate pairs.
 */
export function encodeJson(value: unknown, attachments?: Attachments): string {
  return JSON.stringify(isPlainJson(value) ? value : toTagged(value, attachments));
}

/** Throws `InvalidValue` for text that `encodeJson` could not have written, and `TooManyValues` past `maxValues`. */
export function decodeJson(text: string, attachments?: Attachments, maxValues = MAX_BUS_VALUES): unknown {
  if (text.length >= COUNT_FROM_LENGTH) countJsonValues(text, maxValues);
  const value = parseJson(text);
  return isPlainJson(value) ? value : fromTagged(value, attachments, 0);
}

/** Whether a value and its tagged form are the same, as most are. Finding out is far cheaper than a copy. */
export function isPlainJson(value: unknown, depth = 0): boolean {
  if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value !== 'object' || value === null) return true;
  if (depth > MAX_DEPTH || value instanceof Uint8Array) return false;
  if (Array.isArray(value)) return value.every((item) => isPlainJson(item, depth + 1));
  for (const key in value) if (key[0] === '$' || !isPlainJson((value as Fields)[key], depth + 1)) return false;
  return true;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text.
    throw new InvalidValue('it is not JSON');
  }
}

function toTagged(value: unknown, attachments?: Attachments): unknown {
  if (typeof value !== 'object' || value === null) return Object.is(value, -0) ? { $zero: '-' } : value;
  if (Array.isArray(value)) return value.map((item) => toTagged(item, attachments));
  if (value instanceof Uint8Array) {
    if (attachments) return { $attachment: attachments.attach(value) };
    return toBytesTag(value);
  }
  const tagged: Fields = {};
  for (const key of Object.keys(value)) {
    put(tagged, key.startsWith('$') ? `$${key}` : key, toTagged((value as Fields)[key], attachments));
  }
  return tagged;
}

function fromTagged(value: unknown, attachments: Attachments | undefined, depth: number): unknown {
  if (typeof value !== 'object' || value === null) {
    if (value === Infinity || value === -Infinity) throw new InvalidValue('it holds a number that is out of range');
    return value;
  }
  checkDepth(depth);
  if (Array.isArray(value)) return value.map((item) => fromTagged(item, attachments, depth + 1));
  const fields: Fields = {};
  for (const key of Object.keys(value)) {
    const isEscaped = key.startsWith('$$');
    if (key.startsWith('$') && !isEscaped) return readTag(value as Fields, attachments);
    put(fields, isEscaped ? key.slice(1) : key, fromTagged((value as Fields)[key], attachments, depth + 1));
  }
  return fields;
}

function readTag(tag: Fields, attachments?: Attachments): unknown {
  if (Object.keys(tag).length === 1) {
    if (tag.$zero === '-') return -0;
    if (attachments && typeof tag.$attachment === 'number') return attachments.find(tag.$attachment);
  }
  return fromBytesTag(tag, ', and double any other leading $');
}
