import type { ToolResultPart } from 'ai';
import { type ToolResult, type ToolResultBlock, textOf } from 'hookbus';
import { NO_RESULT } from 'hookbus/internal/engine';
import { fileFor, fromSdkFile, toSdkFile, unusable } from './media.js';

/** Between what the SDK tells a model of a tool's run and the result that hooks see. */

export type ToolOutput = ToolResultPart['output'];

export function fromToolOutput(output: ToolOutput): Pick<ToolResult, 'status' | 'content'> {
  if (output.type === 'execution-denied') {
    return { status: 'error', content: [{ text: output.reason ?? NO_RESULT.declined }] };
  }
  const status = output.type.startsWith('error') ? 'error' : 'success';
  if (output.type === 'content') return { status, content: output.value.map(fromOutputItem) };
  return {
    status,
    content: [output.type.endsWith('text') ? { text: output.value as string } : { json: output.value }],
  };
}

function fromOutputItem(item: { type: string } & Partial<Record<'text' | 'mediaType' | 'filename', string>>) {
  if (item.type === 'text') return { text: item.text };
  const { data, url } = item as { data?: unknown; url?: string };
  if (data === undefined && url === undefined) throw unusable(`a tool's output of the type "${item.type}"`);
  const mediaType = item.mediaType ?? (item.type === 'image-url' ? 'image/*' : undefined);
  const { audio, ...block } = fromSdkFile(data ?? url, mediaType, item.filename);
  // A result has no block for sound.
  return audio ? { document: { ...audio, name: item.filename ?? 'audio', format: `audio/${audio.format}` } } : block;
}

export function toToolOutput({ status, content }: ToolResult, version = 'v3'): ToolOutput {
  const [only] = content.length === 1 ? content : [];
  const failed = status === 'error';
  if (only && 'json' in only) return { type: failed ? 'error-json' : 'json', value: only.json as never };
  const items = content.map((block) => toOutputItem(block, version));
  if (failed) return { type: 'error-text', value: textOf({ content: items as { text?: string }[] }) };
  return only?.text === undefined ? { type: 'content', value: items as never } : { type: 'text', value: only.text };
}

function toOutputItem(block: ToolResultBlock, version: string): object {
  if (block.text !== undefined) return { type: 'text', text: block.text };
  if ('json' in block) return { type: 'text', text: JSON.stringify(block.json) };
  const file = toSdkFile(block);
  if (version !== 'v3') return { type: 'file', ...fileFor(version, file) };
  const { data, ...details } = file;
  const kind = block.image ? 'image' : 'file';
  if (data instanceof URL) return { type: `${kind}-url`, ...details, url: data.href };
  return { type: `${kind}-data`, ...details, data: Buffer.from(data).toString('base64') };
}
