import { countJsonValues, type Fields, isPlainObject } from 'hookbus/internal/values';

/**
 * The JSON that an endpoint reads and writes. Unlike on the bus, keys such as `$ref` are left alone. Bytes are
 * `{"$bytes": "<base64>"}`, so only a key of the data's own that looks like that tag gets another `$`.
 */

const LIKE_THE_TAG = /^\$+bytes$/;

export function toPlainJson(value: unknown): string {
  return JSON.stringify(value, (_key, part: unknown) => {
    if (part instanceof Uint8Array) return { $bytes: Buffer.from(part).toString('base64') };
    return isPlainObject(part) ? renameTagLike(part, (key) => `$${key}`) : part;
  });
}

/** Throws an error that quotes none of the text. */
export function fromPlainJson(text: string): unknown {
  countJsonValues(text);
  try {
    return JSON.parse(text, (_key, part: unknown) => {
      if (!isPlainObject(part)) return part;
      return Object.hasOwn(part, '$bytes') ? readBytes(part) : renameTagLike(part, (key) => key.slice(1));
    });
  } catch (error) {
    throw error instanceof SyntaxError ? new Error("the endpoint's reply is not JSON") : error;
  }
}

function renameTagLike(fields: Fields, rename: (key: string) => string): Fields {
  if (!Object.keys(fields).some((key) => LIKE_THE_TAG.test(key))) return fields;
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [LIKE_THE_TAG.test(key) ? rename(key) : key, value]),
  );
}

function readBytes(tag: Fields): Uint8Array {
  const bytes = typeof tag.$bytes === 'string' ? Buffer.from(tag.$bytes, 'base64') : undefined;
  // The decoder passes over what is not base64.
  if (bytes && bytes.toString('base64') === tag.$bytes && Object.keys(tag).length === 1) return new Uint8Array(bytes);
  throw new Error('the endpoint\'s reply has a bad tag. Write bytes as {"$bytes": "<base64>"}');
}
