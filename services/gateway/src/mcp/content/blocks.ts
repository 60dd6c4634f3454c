import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import type { ToolResultBlock } from 'hookbus';
import { blocksOf } from 'hookbus/internal/mcp';
import { isPlainObject, toPlainJson } from 'hookbus/internal/values';
import { z } from 'zod';

/** MCP's content blocks. The schemas drop every field that hooks aren't shown, such as `_meta` and `icons`. */

const optionalText = z.string().optional();
const mimeType = z.string().regex(/^[\w.+-]+\/[\w.+-]+(\s*;\s*[\w-]+=[\w".-]+)*$/);
const optionalType = mimeType.optional().catch(undefined);
/** A decoder skips what follows the padding, so hooks would never see that. */
const base64 = z.string().transform((text) => Buffer.from(text, 'base64').toString('base64'));
const annotations = z
  .object({
    audience: z.array(z.enum(['user', 'assistant'])).optional(),
    priority: z.number().optional(),
    lastModified: z.iso.datetime({ offset: true }).optional(),
  })
  .optional()
  .catch(undefined);

export const resourceSchema = z.union([
  z.object({ uri: z.string(), mimeType: optionalType, text: z.string() }),
  z.object({ uri: z.string(), mimeType: optionalType, blob: base64 }),
]);

const linkSchema = z.object({
  uri: z.string(),
  name: z.string(),
  title: optionalText,
  description: optionalText,
  mimeType: optionalText,
});

export const blockSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string(), annotations }),
  z.object({ type: z.enum(['image', 'audio']), data: base64, mimeType, annotations }),
  z.object({ type: z.literal('resource'), resource: resourceSchema, annotations }),
  linkSchema.extend({ type: z.literal('resource_link'), size: z.number().optional(), annotations }),
]);

/** As `mcpTools` shows a result, except that hooks also get the bytes that a model can't read, since the client will. */
export function toHookBlocks(content: readonly object[], structuredContent?: unknown): ToolResultBlock[] {
  return blocksOf({ content, structuredContent } as CallToolResult, { keepAllBytes: true });
}

/** Whether `toMcpBlock` can carry this block. */
export function canCarry(block: ToolResultBlock): boolean {
  return block.text !== undefined || 'json' in block || (block.image ?? block.document)?.source.bytes !== undefined;
}

export function toMcpBlock(block: ToolResultBlock): ContentBlock {
  const { text, json, image, document } = block;
  if (text !== undefined) return { type: 'text', text };
  if (image) return { type: 'image', mimeType: `image/${image.format}`, data: base64Of(image.source) };
  if (document) {
    const { name, format, source } = document;
    const type = format === 'pdf' ? 'application/pdf' : 'application/octet-stream';
    const uri = `attachment:${encodeURIComponent(format ? `${name}.${format}` : name)}`;
    return { type: 'resource', resource: { uri, mimeType: type, blob: base64Of(source) } };
  }
  const link = linkIn(block);
  return link ? { type: 'resource_link', ...link } : { type: 'text', text: toPlainJson(json) };
}

export function linkIn({ json }: ToolResultBlock): z.output<typeof linkSchema> | undefined {
  return isPlainObject(json) ? linkSchema.safeParse(json.resourceLink).data : undefined;
}

function base64Of({ bytes = new Uint8Array() }: { bytes?: Uint8Array | undefined }): string {
  return Buffer.from(bytes).toString('base64');
}
