import type { ContentBlock } from 'hookbus';
import { z } from 'zod';

/**
 * What a chat completions server attached to a reply and wants back, such as Gemini's thought signatures. It is kept as
 * redacted reasoning, a block that stores, hooks and clients already carry and leave alone. Stored conversations hold
 * these bytes, so the prefix and the fields must stay readable.
 */

const PREFIX = Buffer.from('hookbus.chat.v1:');

const fieldsSchema = z.object({
  /** Only the model that wrote them gets them back. */
  modelId: z.string(),
  /** Set when the server's place for reasoning is not `reasoning_content`. */
  reasoningField: z.enum(['reasoning', 'content']).optional(),
  /** The message's `extra_content`. */
  message: z.unknown().optional(),
  /** The `extra_content` of tool calls, each with the call's position among them. */
  calls: z.array(z.tuple([z.int(), z.unknown()])).optional(),
});

export type OpaqueFields = z.infer<typeof fieldsSchema>;

export function toOpaqueBlock(fields: OpaqueFields): ContentBlock {
  const bytes = Buffer.concat([PREFIX, Buffer.from(JSON.stringify(fields))]);
  return { reasoningContent: { redactedContent: new Uint8Array(bytes) } };
}

export function isOpaqueBlock({ reasoningContent }: ContentBlock): boolean {
  const bytes = reasoningContent?.redactedContent;
  return bytes !== undefined && PREFIX.equals(bytes.subarray(0, PREFIX.length));
}

/** Damaged fields count as none, as they must not block the conversation. */
export function readOpaqueBlock(block: ContentBlock): OpaqueFields | undefined {
  if (!isOpaqueBlock(block)) return undefined;
  const json = new TextDecoder().decode(block.reasoningContent?.redactedContent?.subarray(PREFIX.length));
  try {
    return fieldsSchema.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}
