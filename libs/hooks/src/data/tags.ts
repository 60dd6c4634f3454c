import { checkDepth, type Fields, InvalidValue, MAX_DEPTH, put } from './value.js';

/**
 * What JSON lacks is written as a tag: an object whose one key starts with `$`. Bytes are `{"$bytes": "<base64>"}`.
 * A key of the data's own that could be taken for a tag gets one more `$`.
 */

/** Which tags a kind of JSON text has, beside the one for bytes. */
export interface Tags {
  /** Matches the key of each tag, with any number of `$` in front. */
  readonly reserved: RegExp;
  /** Gives nothing for a value that needs no tag of this kind's own. */
  write?(value: number | Uint8Array): Fields | undefined;
  /** Gives nothing for an object that is no such tag. */
  read?(tag: Fields): number | Uint8Array | undefined;
}

export function stringifyTagged(value: unknown, tags: Tags): string {
  return JSON.stringify(isPlainJson(value) ? value : toTagged(value, tags));
}

/** Throws `InvalidValue`, which quotes none of the text. */
export function parseTagged(text: string, tags: Tags): unknown {
  const value = parseJson(text);
  return isPlainJson(value) ? value : fromTagged(value, tags, 0);
}

/** Whether a value needs no tag and no escape, as most don't. Finding out is far cheaper than a copy. */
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

function toTagged(value: unknown, tags: Tags): unknown {
  if (typeof value === 'number') return tags.write?.(value) ?? value;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => toTagged(item, tags));
  if (value instanceof Uint8Array) return tags.write?.(value) ?? toBytesTag(value);
  const tagged: Fields = {};
  for (const key of Object.keys(value)) {
    put(tagged, isReserved(key, tags) ? `$${key}` : key, toTagged((value as Fields)[key], tags));
  }
  return tagged;
}

function fromTagged(value: unknown, tags: Tags, depth: number): unknown {
  if (typeof value !== 'object' || value === null) {
    if (value === Infinity || value === -Infinity) throw new InvalidValue('it holds a number that is out of range');
    return value;
  }
  checkDepth(depth);
  if (Array.isArray(value)) return value.map((item) => fromTagged(item, tags, depth + 1));
  const fields: Fields = {};
  for (const key of Object.keys(value)) {
    const reserved = isReserved(key, tags);
    if (reserved && !key.startsWith('$$')) return readTag(value as Fields, tags);
    put(fields, reserved ? key.slice(1) : key, fromTagged((value as Fields)[key], tags, depth + 1));
  }
  return fields;
}

function isReserved(key: string, { reserved }: Tags): boolean {
  return key[0] === '$' && reserved.test(key);
}

function readTag(tag: Fields, tags: Tags): number | Uint8Array {
  const value = Object.keys(tag).length === 1 ? (tags.read?.(tag) ?? fromBytesTag(tag)) : undefined;
  if (value !== undefined) return value;
  throw new InvalidValue('it holds a bad tag. Write bytes as {"$bytes": "<base64>"}');
}

function toBytesTag(bytes: Uint8Array): Fields {
  return { $bytes: Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64') };
}

function fromBytesTag({ $bytes: base64 }: Fields): Uint8Array | undefined {
  // One character is less than a byte, so the check below would miss a stray last one.
  if (typeof base64 !== 'string' || base64.length % 4 === 1) return undefined;
  const bytes = Buffer.from(base64, 'base64');
  // The decoder passes over what is not base64, which leaves the result short.
  return bytes.length === Buffer.byteLength(base64, 'base64') ? new Uint8Array(bytes) : undefined;
}
