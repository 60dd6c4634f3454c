import { type Fields, InvalidValue } from './value.js';

/** Wherever hookbus puts bytes into JSON, they are `{"$bytes": "<base64>"}`. */

export function toBytesTag(bytes: Uint8Array): { $bytes: string } {
  return { $bytes: Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64') };
}

/** Throws `InvalidValue`, with `advice`, unless the object is such a tag and nothing else. */
export function fromBytesTag(tag: Fields, advice = ''): Uint8Array {
  if (typeof tag.$bytes === 'string' && Object.keys(tag).length === 1) {
    const bytes = Buffer.from(tag.$bytes, 'base64');
    // The decoder passes over what is not base64, which leaves the result short.
    if (bytes.length === Buffer.byteLength(tag.$bytes, 'base64')) return new Uint8Array(bytes);
  }
  throw new InvalidValue(`it holds a bad tag. Write bytes as {"$bytes": "<base64>"}${advice}`);
}
