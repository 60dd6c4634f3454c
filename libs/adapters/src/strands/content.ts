import * as strands from '@strands-agents/sdk';
import type { ContentBlock, Message, ToolResult, ToolResultBlock, ToolUse } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import { copy, type Fields, InvalidValue, isPlainObject } from 'hookbus/internal/values';

/** Between Strands' content classes and the plain Converse shapes that hooks see. */

type StrandsBlock = strands.ContentBlock | strands.ToolResultContent;

/** It shares values with `message`, so copy it before it enters an event. */
export function fromStrandsMessage({ role, content }: strands.Message): Message {
  return { role, content: content.map(fromStrandsBlock) };
}

export function fromStrandsResult({ toolUseId, status, content }: strands.ToolResultBlock): ToolResult {
  return { toolUseId, status, content: content.map(fromStrandsBlock) };
}

/** Strands takes any JSON as a tool's input. Hooks are promised an object, and such a call never runs. */
export function fromStrandsToolUse({ toolUseId, name, input }: strands.ToolUseData): ToolUse {
  return { toolUseId, name, input: isPlainObject(input) ? input : {} };
}

function fromStrandsBlock(block: StrandsBlock): ContentBlock & ToolResultBlock {
  switch (block.type) {
    case 'toolUseBlock':
      return { toolUse: fromStrandsToolUse(block) };
    case 'toolResultBlock':
      return { toolResult: fromStrandsResult(block) };
    case 'reasoningBlock': {
      const { text = '', signature, redactedContent } = block;
      return { reasoningContent: redactedContent ? { redactedContent } : { reasoningText: { text, signature } } };
    }
    case 'citationsBlock':
      return { citationsContent: { ...block.toJSON().citations } };
    case 'cachePointBlock':
      return { cachePoint: { type: block.cacheType, ttl: block.ttl } };
    case 'guardContentBlock':
      return { guardContent: { text: block.text, image: block.image } };
    case 'audioBlock':
    case 'documentBlock':
    case 'imageBlock':
    case 'videoBlock': {
      // toJSON would turn the bytes into base64.
      const { type, source, ...details } = block as Pick<typeof block, 'type' | 'source'>;
      if (!('bytes' in source)) return block.toJSON() as Fields;
      return { [type.replace('Block', '')]: { ...details, source: { bytes: source.bytes } } };
    }
    default:
      return block.toJSON();
  }
}

/**
 * Throws for content that Strands has no form for. Hooks don't see a message's id and metadata or a call's reasoning
 * signature, so those are taken from `original`, the message that this one replaces.
 */
export function toStrandsMessage({ role, content }: Message, original?: strands.Message): strands.Message {
  const blocks = copy(content).map((block) => toStrandsBlock(block, original));
  return new strands.Message({ role, content: blocks, trackingId: original?.trackingId, metadata: original?.metadata });
}

export function toStrandsResult({ toolUseId, status = 'success', content }: ToolResult): strands.ToolResultBlock {
  const blocks = copy(content).map((block) => strands.toolResultContentFromData(supported(block) as never));
  return new strands.ToolResultBlock({ toolUseId, status, content: blocks });
}

function toStrandsBlock(block: ContentBlock, original?: strands.Message): strands.ContentBlock {
  const { toolUse, toolResult, reasoningContent, citationsContent, cachePoint } = block;
  if (toolResult) return toStrandsResult(toolResult);
  if (toolUse) {
    const reasoningSignature = toolUseBlocksOf(original).find(
      ({ toolUseId }) => toolUseId === toolUse.toolUseId,
    )?.reasoningSignature;
    return new strands.ToolUseBlock({ ...(toolUse as strands.ToolUseData), reasoningSignature });
  }
  if (reasoningContent) {
    const { reasoningText, redactedContent } = reasoningContent;
    return new strands.ReasoningBlock({ ...reasoningText, redactedContent });
  }
  if (citationsContent) return strands.contentBlockFromData({ citations: citationsContent } as never);
  if (cachePoint) return new strands.CachePointBlock({ cacheType: 'default', ttl: cachePoint.ttl as never });
  return strands.contentBlockFromData(supported(block) as never);
}

function supported<Block extends { searchResult?: unknown }>(block: Block): Block {
  if (block.searchResult) throw new InvalidValue('Strands has no searchResult block');
  return block;
}

/** Why Strands can't take a message that a hook has written, if it can't. */
export function whyUnsupported(message: Message): string | undefined {
  const json = message.content.map(({ toolUse, toolResult }) => [
    toolUse?.input,
    toolResult?.content.map(({ json }) => json),
  ]);
  if (holdsBytes(json)) return 'Strands copies JSON as text, which would garble bytes';
  try {
    toStrandsMessage(message);
    return undefined;
  } catch (error) {
    return toErrorInfo(error).message;
  }
}

function holdsBytes(value: unknown): boolean {
  if (value instanceof Uint8Array) return true;
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsBytes);
}

export function errorResult(toolUseId: string, text: string): strands.ToolResultBlock {
  return toStrandsResult({ toolUseId, status: 'error', content: [{ text }] });
}

export function toolUseBlocksOf(message: strands.Message | undefined): strands.ToolUseBlock[] {
  return message?.content.filter((block) => block.type === 'toolUseBlock') ?? [];
}

/** Strands gives a message to its listeners and its caller with no way to swap it, so its content is swapped. */
export function replaceContent(message: strands.Message, content: readonly strands.ContentBlock[]): void {
  Object.assign(message, { content: [...content] });
}

export function assistantMessage(text: string): strands.Message {
  return new strands.Message({ role: 'assistant', content: [new strands.TextBlock(text)] });
}
