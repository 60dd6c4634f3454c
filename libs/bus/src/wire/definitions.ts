import { type Attachments, decodeJson, encodeJson, InvalidValue, isPlainJson } from 'hookbus/internal/values';

/** The shared values that some content brings along, as the JSON text `[[id, value], …]`. */

export type Definition = readonly [id: unknown, value: unknown];

const NONE = new Uint8Array();
const END = Buffer.from(']]');

const encoded = new WeakMap<object, Buffer>();

export function encodeDefinitions(definitions: readonly Definition[], attachments: Attachments): Uint8Array {
  if (definitions.length === 0) return NONE;
  const parts = definitions.flatMap(([id, value], index) => [
    Buffer.from(`${index === 0 ? '[' : '],'}[${id as number},`),
    encodeValue(value, attachments),
  ]);
  return Buffer.concat([...parts, END]);
}

/** Throws `InvalidValue`. */
export function decodeDefinitions(bytes: Uint8Array, attachments: Attachments): Definition[] {
  if (bytes.length === 0) return [];
  const definitions = decodeJson(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString(), attachments);
  const isPair = (definition: unknown) => Array.isArray(definition) && definition.length === 2;
  if (!Array.isArray(definitions) || !definitions.every(isPair)) throw new InvalidValue('it holds a bad definition');
  return definitions as Definition[];
}

/** A message goes to every service, and is serialised for the first. One with attachments differs by lease. */
function encodeValue(value: unknown, attachments: Attachments): Buffer {
  let bytes = encoded.get(value as object);
  if (!bytes) {
    bytes = Buffer.from(encodeJson(value, attachments));
    if (typeof value === 'object' && value !== null && isPlainJson(value)) encoded.set(value, bytes);
  }
  return bytes;
}
