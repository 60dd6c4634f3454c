import { parseTagged, stringifyTagged, type Tags } from './tags.js';
import { countJsonValues, MAX_VALUES } from './value-count.js';

/**
 * The JSON that people and their programs read and write: in the agent service, the commands, the bridge and the audit
 * log. Its only tag is the one for bytes, so keys such as `$ref` are left alone.
 */

const ONLY_BYTES: Tags = { reserved: /^\$+bytes$/ };

export function toPlainJson(value: unknown): string {
  return stringifyTagged(value, ONLY_BYTES);
}

/** Throws `InvalidValue`, which quotes none of the text, and `TooManyValues` past `maxValues`. */
export function fromPlainJson(text: string, maxValues = MAX_VALUES): unknown {
  countJsonValues(text, maxValues);
  return parseTagged(text, ONLY_BYTES);
}
