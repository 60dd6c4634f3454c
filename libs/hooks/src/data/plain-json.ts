import { fromBytesTag, toBytesTag } from './bytes-tag.js';
import { type Fields, InvalidValue, isPlainObject } from './value.js';
import { countJsonValues } from './value-count.js';

/**
 * JSON for other people's programs, such as an HTTP endpoint or a reader of the audit log. Keys such as `$ref` are left
 * alone. Only a key of the data's own that looks like the tag for bytes gets another `$`.
 */

const LIKE_THE_TAG = /^\$+bytes$/;

export function toPlainJson(value: unknown): string {
  return JSON.stringify(value, function (this: Fields, key, part: unknown) {
    // `part` has been through `toJSON`, which a Buffer has.
    const original = this[key];
    if (original instanceof Uint8Array) return toBytesTag(original);
    return isPlainObject(part) ? renameTagLike(part, (tagLike) => `$${tagLike}`) : part;
  });
}

/** Throws `InvalidValue`, which quotes none of the text. */
export function fromPlainJson(text: string): unknown {
  countJsonValues(text);
  try {
    return JSON.parse(text, (_key, part: unknown) => {
      if (!isPlainObject(part)) return part;
      return Object.hasOwn(part, '$bytes') ? fromBytesTag(part) : renameTagLike(part, (key) => key.slice(1));
    });
  } catch (error) {
    throw error instanceof SyntaxError ? new InvalidValue('it is not JSON') : error;
  }
}

function renameTagLike(fields: Fields, rename: (key: string) => string): Fields {
  if (!Object.keys(fields).some((key) => LIKE_THE_TAG.test(key))) return fields;
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [LIKE_THE_TAG.test(key) ? rename(key) : key, value]),
  );
}
