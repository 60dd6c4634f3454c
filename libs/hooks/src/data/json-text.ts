import { parseTagged, stringifyTagged, type Tags } from './tags.js';
import { countJsonValues, MAX_BUS_VALUES } from './value-count.js';

/**
 * The JSON of stored formats, and of the bus's messages, which observers' queues store. It loses nothing, so it has a tag
 * for negative zero, `{"$zero": "-"}`, and it reserves every key that starts with `$`. Unlike raw UTF-8, JSON text keeps
 * broken surrogate pairs. Whatever people or their programs read is `toPlainJson` instead.
 */

/** Shorter text can't hold enough values or levels to matter, and is spared the count. */
const COUNT_FROM_LENGTH = 256 * 1024;

/** Keeps bytes out of the text, which then holds `{"$attachment": id}` in their place. */
export interface Attachments {
  attach(bytes: Uint8Array): number;
  find(id: number): Uint8Array;
}

const ANY_DOLLAR_KEY = /^\$/;

class LosslessTags implements Tags {
  readonly reserved = ANY_DOLLAR_KEY;

  constructor(private readonly attachments?: Attachments) {}

  write(value: number | Uint8Array) {
    if (typeof value === 'number') return Object.is(value, -0) ? { $zero: '-' } : undefined;
    return this.attachments && { $attachment: this.attachments.attach(value) };
  }

  read({ $zero, $attachment }: Record<string, unknown>) {
    if ($zero === '-') return -0;
    return typeof $attachment === 'number' ? this.attachments?.find($attachment) : undefined;
  }
}

export function encodeJson(value: unknown, attachments?: Attachments): string {
  return stringifyTagged(value, new LosslessTags(attachments));
}

/** Throws `InvalidValue` for text that `encodeJson` could not have written, and `TooManyValues` past `maxValues`. */
export function decodeJson(text: string, attachments?: Attachments, maxValues = MAX_BUS_VALUES): unknown {
  if (text.length >= COUNT_FROM_LENGTH) countJsonValues(text, maxValues);
  return parseTagged(text, new LosslessTags(attachments));
}
