import { isUtf8 } from 'node:buffer';
import type { ContentBlock, ToolResultBlock } from 'hookbus';
import { toJsonText } from './json-text.js';

export type Block = ContentBlock & ToolResultBlock;
type Image = NonNullable<ContentBlock['image']>;
type Document = NonNullable<ContentBlock['document']>;

/** Guards read only these as text, so no other format may be turned into text after they have judged it. */
const TEXT_FORMATS = ['txt', 'md', 'csv', 'html', 'json', 'xml'];

const IMAGE_SIGNATURES = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF.{4}WEBP/s };

/** What the model reads in place of a block. It holds nothing of the block but its kind. */
export function noteFor(block: Block, reason = 'this model cannot read it here'): { text: string } {
  return { text: `[The ${Object.keys(block).join()} was left out: ${reason}.]` };
}

/** One of the four formats that providers take. They refuse a wrong label, so the bytes count for more than it. */
export function imageFormatOf({ format, source }: Image): string | undefined {
  if (source.bytes?.length === 0) return undefined;
  const start = String.fromCharCode(...(source.bytes?.subarray(0, 12) ?? []));
  const label = format.toLowerCase().replace('jpg', 'jpeg');
  const [found] = Object.entries(IMAGE_SIGNATURES).find(([, signature]) => signature.test(start)) ?? [];
  return found ?? (Object.hasOwn(IMAGE_SIGNATURES, label) ? label : undefined);
}

export function textOfDocument({ format = '', source: { bytes, text } }: Document): string | undefined {
  if (!bytes) return typeof text === 'string' ? text : undefined;
  const isText = TEXT_FORMATS.includes(format) && isUtf8(bytes) && !bytes.includes(0);
  return isText ? new TextDecoder().decode(bytes) : undefined;
}

/** The block for a model that takes only text: its own words if it has any, or else a note. */
export function asText(block: Block): { text: string } {
  const { text, json, document, guardContent, citationsContent, searchResult } = block;
  if (text !== undefined) return { text };
  if (json !== undefined) return { text: toJsonText(json) };
  const body = document && textOfDocument(document);
  if (body !== undefined) return { text: `[Document: ${document?.name}]\n${body}` };
  const prose = textsIn(guardContent?.text ?? citationsContent?.content ?? searchResult?.content).join('\n');
  return prose.trim() ? { text: prose } : noteFor(block);
}

function textsIn(parts: unknown): string[] {
  return [parts].flat().flatMap((part) => {
    const text = (part as { text?: unknown } | null | undefined)?.text;
    return typeof text === 'string' ? text : [];
  });
}
