import { z } from 'zod';
import { anyObject, anyValue } from '../data/schema.js';

/** Messages have the shape of Amazon Bedrock's Converse API, with bytes as `Uint8Array`. */

/** An object that holds exactly one of these keys. */
function oneOf<Shape extends z.ZodRawShape>(shape: Shape) {
  return z
    .strictObject(shape)
    .partial()
    .refine((block) => Object.keys(block).length === 1, `expected exactly one of ${Object.keys(shape).join(', ')}`);
}

const bytes = z.instanceof(Uint8Array) as z.ZodType<Uint8Array>;
const media = z.looseObject({ format: z.string(), source: z.looseObject({ bytes: bytes.optional() }) });
const document = media.extend({ name: z.string(), format: z.string().optional() });

export const toolUseSchema = z.strictObject({ toolUseId: z.string().min(1), name: z.string(), input: anyObject });

export const toolResultSchema = z.strictObject({
  toolUseId: z.string('expected the toolUseId of the call that it answers').min(1),
  status: z.enum(['success', 'error']).optional(),
  content: z.array(
    oneOf({ text: z.string(), json: anyValue, image: media, document, video: media, searchResult: anyObject }),
  ),
});

const contentBlockSchema = oneOf({
  text: z.string(),
  toolUse: toolUseSchema,
  toolResult: toolResultSchema,
  image: media,
  document,
  video: media,
  audio: media,
  reasoningContent: oneOf({
    reasoningText: z.strictObject({ text: z.string(), signature: z.string().optional() }),
    redactedContent: bytes,
  }),
  guardContent: anyObject,
  citationsContent: anyObject,
  searchResult: anyObject,
  cachePoint: anyObject,
});

export const messageSchema = z.strictObject({
  role: z.enum(['user', 'assistant']),
  content: z.array(contentBlockSchema),
});

export const toolSpecSchema = z.strictObject({
  name: z.string().regex(/^[\w-]{1,64}$/, 'expected 1 to 64 letters, digits, "_" or "-"'),
  description: z.string(),
  inputSchema: anyObject,
});

export type ToolUse = z.infer<typeof toolUseSchema>;
export type ToolResult = z.infer<typeof toolResultSchema>;
export type ToolResultBlock = ToolResult['content'][number];
export type ContentBlock = z.infer<typeof contentBlockSchema>;
export type Message = z.infer<typeof messageSchema>;
export type ToolSpec = z.infer<typeof toolSpecSchema>;

/** The text blocks of a message or a tool result, joined. */
export function textOf(holder: { readonly content: readonly { readonly text?: string | undefined }[] }): string {
  return holder.content.map((block) => block.text ?? '').join('');
}

/** The tool calls that a message makes. */
export function toolUsesOf(message: Message | undefined): ToolUse[] {
  const toolUses: ToolUse[] = [];
  for (const { toolUse } of message?.content ?? []) if (toolUse) toolUses.push(toolUse);
  return toolUses;
}
