import { getHeapStatistics } from 'node:v8';
import { checkDepth, type Fields, InvalidValue } from './value.js';

/**
 * A limit in bytes doesn't bound memory: `{},` is three bytes of text, and several hundred once it is parsed and copied.
 * So values are counted too, before they are built. Each text, number, boolean, null, list and object is one value.
 */

/** The most in one input: a prompt, a tool's input or result, or an endpoint's reply. As text it is over a million tokens. */
export const MAX_VALUES = 500_000;

/** The most in a request or a reply on the bus, which may hold a whole conversation. */
export const MAX_BUS_VALUES = 3 * MAX_VALUES;

const HEAP_BYTES_PER_VALUE = 256;

/** What was stored under other limits must still open, so only the size of this process's heap bounds it. */
export const MAX_STORED_VALUES = Math.max(
  MAX_BUS_VALUES,
  Math.floor(getHeapStatistics().heap_size_limit / HEAP_BYTES_PER_VALUE),
);

/** The brackets of a list of definitions, and those of a tag. */
const FRAMING_LEVELS = 4;

export class TooManyValues extends InvalidValue {
  readonly code = 'too_large';

  constructor(limit: number) {
    super(`it holds more than ${limit.toLocaleString('en-US')} values. Pass large data by a link or a key`);
  }
}

/** Throws `TooManyValues` as soon as the count is past the limit, and `InvalidValue` for a value that is too deep. */
export function countValues(value: unknown, limit = MAX_VALUES): number {
  let count = 0;
  const visit = (part: unknown, depth: number): void => {
    if (++count > limit) throw new TooManyValues(limit);
    if (typeof part !== 'object' || part === null || ArrayBuffer.isView(part)) return;
    checkDepth(depth);
    if (Array.isArray(part)) for (const item of part) visit(item, depth + 1);
    else for (const key in part) visit((part as Fields)[key], depth + 1);
  };
  visit(value, 0);
  return count;
}

/** As `countValues`, for JSON text that has not been parsed. It doesn't check that the text is JSON. */
export function countJsonValues(text: string, limit = MAX_VALUES): number {
  let count = 1;
  let depth = 0;
  let justOpened = false;
  for (let index = 0; index < text.length; index++) {
    const char = text[index] as string;
    if (char <= ' ') continue;
    const closes = char === ']' || char === '}';
    // A value starts after each comma, and first in each list or object that is not empty.
    if ((char === ',' || (justOpened && !closes)) && ++count > limit) throw new TooManyValues(limit);
    justOpened = char === '[' || char === '{';
    if (justOpened) checkDepth(++depth - FRAMING_LEVELS);
    else if (closes) depth--;
    else if (char === '"') index = endOfString(text, index);
  }
  return count;
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}

/** Makes a protobuf reader throw `TooManyValues` once it has read about `MAX_VALUES` fields, at whatever depth. */
export function limitFields<Reader extends { uint32(): number }>(reader: Reader): Reader {
  const read = reader.uint32.bind(reader);
  // A field takes two such reads: its tag, and its length or its number.
  let readsLeft = 2 * MAX_VALUES;
  reader.uint32 = () => {
    if (--readsLeft < 0) throw new TooManyValues(MAX_VALUES);
    return read();
  };
  return reader;
}
