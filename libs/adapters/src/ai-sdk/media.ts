import type { ContentBlock } from 'hookbus';
import { AgentError } from 'hookbus/host';
import { isPlainObject } from 'hookbus/internal/values';

/** Between the SDK's files and the media blocks that hooks see. */

type Media = NonNullable<ContentBlock['document'] | ContentBlock['image']>;

export interface SdkFile {
  readonly data: Uint8Array | URL;
  readonly mediaType: string;
  readonly filename?: string;
}

const KINDS = ['image', 'video', 'audio'] as const;

const DOCUMENT_TYPES: Readonly<Record<string, string>> = {
  pdf: 'application/pdf',
  txt: 'text/plain',
  md: 'text/markdown',
  csv: 'text/csv',
  html: 'text/html',
};

export function fromSdkFile(data: unknown, given = 'application/octet-stream', filename?: string): ContentBlock {
  const { source, mediaType = given } = sourceOf(data);
  const [type, format = '*'] = mediaType.toLowerCase().split('/');
  const kind = KINDS.find((name) => name === type);
  if (kind) return { [kind]: { format, source } };
  const known = Object.keys(DOCUMENT_TYPES).find((name) => DOCUMENT_TYPES[name] === mediaType);
  // Providers decode any text/* leniently, while guards skip an unknown format that has one bad byte.
  const other = type === 'text' ? 'txt' : mediaType;
  return { document: { name: filename ?? 'document', format: known ?? other, source } };
}

function sourceOf(data: unknown): { source: Media['source']; mediaType?: string } {
  if (data instanceof Uint8Array || data instanceof ArrayBuffer) return { source: { bytes: new Uint8Array(data) } };
  // Version 7 tags a file's data with its kind.
  if (isPlainObject(data) && data.type === 'text') return sourceOf(Buffer.from(String(data.text)));
  if (isPlainObject(data) && (data.data ?? data.url)) return sourceOf(data.data ?? data.url);
  if (typeof data !== 'string' && !(data instanceof URL)) {
    throw unusable('a file that is stored with the provider');
  }
  const text = String(data);
  const inline = /^data:([^;,]+)[^,]*;base64,/.exec(text);
  if (inline) return { ...sourceOf(Buffer.from(text.slice(inline[0].length), 'base64')), mediaType: inline[1] };
  if (!URL.canParse(text)) return sourceOf(Buffer.from(text, 'base64'));
  // Such a URL is the content itself, and some providers hand it to the model as text.
  if (!new URL(text).host) throw unusable('a file whose URL has no host and is not base64 data');
  return { source: { url: text } };
}

/** Throws for a block that is not a file, or whose data only another provider could fetch. */
export function toSdkFile(block: ContentBlock): SdkFile {
  const kind = KINDS.find((name) => block[name]);
  const media = kind ? block[kind] : block.document;
  if (!media) throw new TypeError(`the AI SDK has no ${Object.keys(block)[0]} block`);
  const { bytes, url } = media.source;
  const data = bytes ?? (typeof url === 'string' ? new URL(url) : undefined);
  if (!data) throw new TypeError('the AI SDK takes a file only as bytes or as a url');
  const { format = 'application/octet-stream' } = media;
  if (kind) return { data, mediaType: `${kind}/${format}` };
  const mediaType = format.includes('/') ? format : (DOCUMENT_TYPES[format] ?? `application/${format}`);
  return { data, mediaType, filename: String(media.name) };
}

/** A file as a model of that specification takes it. */
export function fileFor(version: string, file: SdkFile): SdkFile {
  if (version === 'v3') return file;
  const { data } = file;
  return { ...file, data: (data instanceof URL ? { type: 'url', url: data } : { type: 'data', data }) as never };
}

export function unusable(what: string): AgentError {
  return new AgentError('invalid_input', `Hooks can't judge ${what}. Leave it out of the conversation.`);
}
