import type { ContentBlock, Message, ToolResultBlock } from 'hookbus';
import { fromPlainJson, InvalidValue, MAX_STORED_VALUES, toPlainJson } from 'hookbus/internal/values';
import type * as wire from 'hookbus/proto/agent';

/** A block has a field of its own only if that holds all of it. Any other travels as JSON. */
export function toWireBlock(block: ContentBlock | ToolResultBlock): wire.ContentBlock {
  const { text, image, document } = block;
  if (fitsString(text)) return { kind: { $case: 'text', value: text } };
  if (image && isInline(image, ['format'])) {
    return { kind: { $case: 'image', value: { format: image.format, data: image.source.bytes as Uint8Array } } };
  }
  if (document?.format && isInline(document, ['name', 'format'])) {
    const { name, format, source } = document;
    return { kind: { $case: 'document', value: { name, format, data: source.bytes as Uint8Array } } };
  }
  return { kind: { $case: 'json', value: toPlainJson(block) } };
}

/** Throws `InvalidValue` for a block that can't be read. The agent checks its shape. */
export function fromWireBlock({ kind }: wire.ContentBlock, index: number): ContentBlock {
  const what = `Content block ${index + 1}`;
  if (!kind) throw new InvalidValue(`${what} is empty. Set its text, image, document or json.`);
  if (kind.$case === 'text') return { text: kind.value };
  if (kind.$case === 'json') return readJson(what, kind.value) as ContentBlock;

  const { data, ...fields } = kind.value;
  // Protobuf can't tell a field that was left out from an empty one.
  const [missing] = Object.entries(kind.value).find(([, value]) => value.length === 0) ?? [];
  if (missing) throw new InvalidValue(`${what} has no ${missing}. Set ${kind.$case}.${missing}.`);
  return { [kind.$case]: { ...fields, source: { bytes: new Uint8Array(data.buffer, data.byteOffset, data.length) } } };
}

export function toWireMessage({ role, content }: Message): wire.Message {
  return { role, content: content.map(toWireBlock) };
}

/** A message of a response, as hooks and models know it. */
export function fromWireMessage({ role, content }: wire.Message): Message {
  return { role: role as Message['role'], content: content.map(fromWireBlock) };
}

/** It reads stored transcripts too. A request's values have been counted by then. */
export function readJson(what: string, json: string): unknown {
  try {
    return fromPlainJson(json, MAX_STORED_VALUES);
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    throw new InvalidValue(`${what} can't be used: ${error.message}.`);
  }
}

/** A protobuf string would corrupt half of a surrogate pair. */
function fitsString(value: unknown): value is string {
  return typeof value === 'string' && !/\p{Surrogate}/u.test(value);
}

function isInline({ source, ...fields }: { source: { bytes?: Uint8Array } }, names: readonly string[]): boolean {
  return (
    Object.keys(source).length === 1 &&
    Boolean(source.bytes?.length) &&
    Object.entries(fields).every(([name, value]) => names.includes(name) && fitsString(value) && value !== '')
  );
}
