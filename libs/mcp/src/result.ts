import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import type { ToolResultBlock } from 'hookbus';
import { checkDepth, isPlainObject } from 'hookbus/internal/values';
import { hasLostDigits } from './numbers.js';

const IMAGE_TYPE = /^image\/(png|jpeg|gif|webp)$/;
const DOCUMENT_FORMATS = new Map([
  ['application/pdf', 'pdf'],
  ['application/msword', 'doc'],
  ['application/vnd.openxmlformats-officedocument.wordprocessingml.document', 'docx'],
  ['application/vnd.ms-excel', 'xls'],
  ['application/vnd.openxmlformats-officedocument.spreadsheetml.sheet', 'xlsx'],
]);
/** An id of this length may lose digits as a JavaScript number. */
const LONG_NUMBER = /[:,[]\s*-?\d{16}/;

/**
 * A result as hooks and the model get it. Nothing stays in base64, where no hook would read it. Servers repeat their
 * structured content in the other blocks, and it is kept once. With `keepAllBytes`, what a model can't read is a document.
 */
export function blocksOf(
  { content, structuredContent: structured }: CallToolResult,
  { keepAllBytes = false } = {},
): ToolResultBlock[] {
  const blocks = content.flatMap((block) => convert(block, keepAllBytes));
  if (structured === undefined || onlyWraps(structured, content)) return blocks;
  const twin = blocks.find(({ text }) => text !== undefined && isJsonOf(structured, text));
  if (twin?.text && LONG_NUMBER.test(twin.text)) return blocks;
  const json = withNotes(new Set(content.map(base64Of)), structured);
  return twin ? blocks.map((block) => (block === twin ? { json } : block)) : [...blocks, { json }];
}

function convert(block: ContentBlock, keepAllBytes: boolean): ToolResultBlock[] {
  switch (block.type) {
    case 'text':
      return [{ text: block.text }];
    case 'image':
    case 'audio':
      return [fromBase64(block.data, keepAllBytes, block.mimeType)];
    case 'resource_link': {
      const { uri, name, title, description, mimeType } = block;
      const given = Object.entries({ uri, name, title, description, mimeType }).filter(([, value]) => value);
      return [{ json: { resourceLink: Object.fromEntries(given) } }];
    }
    case 'resource': {
      const { resource } = block;
      const body =
        'text' in resource ? { text: resource.text } : fromBase64(resource.blob, keepAllBytes, resource.mimeType);
      return [{ text: `Resource: ${resource.uri}\n` }, body];
    }
  }
}

/** Whatever reads as text becomes text, as servers label every file that they don't know as binary. */
function fromBase64(base64: string, keepAllBytes: boolean, mimeType = 'application/octet-stream'): ToolResultBlock {
  const buffer = Buffer.from(base64, 'base64');
  const type = mimeType.toLowerCase().replace(/\s*;.*/s, '');
  const text = type === 'application/pdf' ? undefined : textIn(buffer, type);
  if (text !== undefined) return { text };

  const source = { bytes: new Uint8Array(buffer) };
  const imageFormat = IMAGE_TYPE.exec(type.replace('/jpg', '/jpeg'))?.[1];
  if (imageFormat) return { image: { format: imageFormat, source } };
  const format = DOCUMENT_FORMATS.get(type) ?? (keepAllBytes && type.split('/')[1]);
  if (!format) return { text: `[${buffer.length} bytes of ${type} were left out, as a model can't read them.]` };
  // Not the file's name, which may be personal data, and which no Redactor would read here.
  const name = `resource-${createHash('sha256').update(buffer).digest('hex').slice(0, 8)}`;
  return { document: { name, format, source } };
}

function textIn(bytes: Buffer, type: string): string | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder('utf-16le').decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder('utf-16be').decode(bytes);
  if (bytes.includes(0)) return undefined;
  if (isUtf8(bytes)) return new TextDecoder().decode(bytes);
  // As Excel saves a CSV file.
  return type.startsWith('text/') ? new TextDecoder('windows-1252').decode(bytes) : undefined;
}

function base64Of(block: ContentBlock): string | undefined {
  if (block.type === 'resource') return 'blob' in block.resource ? block.resource.blob : undefined;
  return 'data' in block ? block.data : undefined;
}

/** Whether it is `{ result: text }` or the like, with nothing that the content lacks. */
export function onlyWraps(structured: unknown, content: readonly ContentBlock[]): boolean {
  const values = isPlainObject(structured) ? Object.values(structured) : [];
  if (values.length !== 1 || content.length === 0) return false;
  const [value] = values;
  return isDeepStrictEqual(value, content) || content.some((block) => block.type === 'text' && block.text === value);
}

function isJsonOf(value: unknown, text: string): boolean {
  try {
    return isDeepStrictEqual(JSON.parse(text), value);
  } catch {
    return false;
  }
}

/** Puts a note in place of an attachment, and of a number that is no longer the one that the server wrote. */
function withNotes(attachments: ReadonlySet<unknown>, value: unknown, depth = 0): unknown {
  if (typeof value === 'string') return value && attachments.has(value) ? '[attached]' : value;
  if (typeof value === 'number' && hasLostDigits(value)) return `[about ${value.toExponential(14)}; digits were lost]`;
  if (typeof value !== 'object' || value === null) return value;
  checkDepth(depth);
  const inner = (part: unknown) => withNotes(attachments, part, depth + 1);
  if (Array.isArray(value)) return value.map(inner);
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, inner(field)]));
}
