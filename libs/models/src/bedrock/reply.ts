import type { ContentBlockDelta, ConverseStreamOutput, TokenUsage } from '@aws-sdk/client-bedrock-runtime';
import type { Usage } from 'hookbus';
import { CUT_STREAM, toModelError } from '../diagnosis.js';
import type { GenerateOptions, ModelResponse } from '../model.js';
import { type RawToolCall, type ReplyPart, throwIfFailed, toResponse } from '../response.js';

/** What has arrived under one block index. */
interface OpenBlock {
  text: string;
  call?: RawToolCall;
  reasoning?: { text: string; signature?: string };
  redacted?: Uint8Array[];
}

/** Gathers ConverseStream's events into one reply. */
export async function readConverseReply(
  events: AsyncIterable<ConverseStreamOutput>,
  subject: string,
  { onText, onTextEnd, onOtherOutput }: Omit<GenerateOptions, 'signal'>,
): Promise<ModelResponse> {
  const blocks = new Map<number, OpenBlock>();
  let stopReason: string | undefined;
  let usage: Usage | undefined;

  function blockAt(index = 0): OpenBlock {
    const block = blocks.get(index) ?? { text: '' };
    blocks.set(index, block);
    return block;
  }

  for await (const { contentBlockStart, contentBlockDelta, contentBlockStop, messageStop, metadata } of events) {
    const start = contentBlockStart?.start;
    const delta = contentBlockDelta?.delta;
    if (start?.image || start?.toolResult) {
      const what = start.image ? 'an image' : 'the result of a built-in tool';
      const detail = `replied with ${what}, which hookbus cannot read. Use a model that replies with text.`;
      throw toModelError(subject, { code: 'rejected', detail });
    }
    if (start?.toolUse) {
      const { toolUseId: id, name = '' } = start.toolUse;
      blockAt(contentBlockStart?.contentBlockIndex).call = { id, name, json: '' };
    }
    if (delta) append(blockAt(contentBlockDelta?.contentBlockIndex), delta);
    if (delta?.text) onText(delta.text);
    const other = delta?.toolUse?.input ?? delta?.reasoningContent?.text;
    if (other) onOtherOutput?.(other);
    if (contentBlockStop) onTextEnd?.();
    if (messageStop) stopReason = messageStop.stopReason ?? 'end_turn';
    if (metadata?.usage) usage = toUsage(metadata.usage);
    if (stopReason && usage) break;
  }
  // The client ends a cut stream as it ends a whole one.
  if (!stopReason) throw toModelError(subject, CUT_STREAM);
  throwIfFailed(subject, stopReason, usage);
  return toResponse([...blocks.values()].flatMap(toParts), stopReason, usage);
}

function append(block: OpenBlock, { text, toolUse, reasoningContent }: ContentBlockDelta): void {
  block.text += text ?? '';
  if (toolUse && block.call) block.call.json += toolUse.input ?? '';
  if (reasoningContent?.redactedContent) {
    block.redacted ??= [];
    block.redacted.push(reasoningContent.redactedContent);
  } else if (reasoningContent) {
    const { text: thought = '', signature } = reasoningContent;
    block.reasoning ??= { text: '' };
    block.reasoning.text += thought;
    if (signature) block.reasoning.signature = (block.reasoning.signature ?? '') + signature;
  }
}

function toParts({ text, call, reasoning, redacted }: OpenBlock): ReplyPart[] {
  const parts: ReplyPart[] = [];
  if (reasoning) parts.push({ reasoningContent: { reasoningText: reasoning } });
  if (redacted) parts.push({ reasoningContent: { redactedContent: new Uint8Array(Buffer.concat(redacted)) } });
  if (text) parts.push({ text });
  if (call) parts.push({ call });
  return parts;
}

function toUsage({
  inputTokens = 0,
  outputTokens = 0,
  cacheReadInputTokens,
  cacheWriteInputTokens,
}: TokenUsage): Usage {
  return {
    inputTokens,
    outputTokens,
    ...(cacheReadInputTokens !== undefined && { cacheReadInputTokens }),
    ...(cacheWriteInputTokens !== undefined && { cacheWriteInputTokens }),
  };
}
