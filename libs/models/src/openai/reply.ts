import type { ContentBlock, Usage } from 'hookbus';
import type { ChatCompletionChunk } from 'openai/resources/chat/completions';
import type { CompletionUsage } from 'openai/resources/completions';
import { CUT_STREAM, type Diagnosis, toModelError } from '../diagnosis.js';
import { type OpaqueFields, toOpaqueBlock } from '../history/opaque-fields.js';
import type { GenerateOptions, ModelResponse } from '../model.js';
import { throwIfFailed, toResponse } from '../response.js';
import { ToolCalls } from './tool-calls.js';

const STOP_REASONS = new Map([
  ['stop', 'end_turn'],
  ['tool_calls', 'tool_use'],
  ['length', 'max_tokens'],
  ['content_filter', 'content_filtered'],
]);

/** How some servers end a reply that they gave up on. */
const GAVE_UP = new Set(['abort', 'error']);

/** By the time we saw such an input, the client would have rounded its numbers. */
const INPUT_NOT_TEXT: Diagnosis = {
  code: 'rejected',
  detail: 'sent tool arguments that are not a string of JSON, so they cannot be read exactly. Update the server.',
};

/** What compatible servers add to OpenAI's own fields. */
interface Additions {
  readonly reasoning_content?: unknown;
  readonly reasoning?: unknown;
  readonly extra_content?: unknown;
}

/** Gathers the chunks of a chat completion into one reply. */
export async function readChatReply(
  chunks: AsyncIterable<ChatCompletionChunk>,
  { subject, modelId }: { subject: string; modelId: string },
  { onText, onOtherOutput }: Omit<GenerateOptions, 'signal'>,
): Promise<ModelResponse> {
  const calls = new ToolCalls();
  const opaque: Omit<OpaqueFields, 'modelId'> = {};
  let text = '';
  let reasoning = '';
  let isRefusal = false;
  let finishReason: string | undefined;
  let usage: Usage | undefined;

  for await (const chunk of chunks) {
    // Compatible servers leave out fields that the types call required.
    const choice = chunk?.choices?.[0];
    const piece = choice?.delta?.content || choice?.delta?.refusal;
    if (piece) {
      text += piece;
      onText(piece);
    }
    const added: Additions = (choice?.delta as Additions | undefined) ?? {};
    const thought = added.reasoning_content || added.reasoning;
    if (typeof thought === 'string' && thought !== '') {
      reasoning += thought;
      onOtherOutput?.(thought);
      if (!added.reasoning_content) opaque.reasoningField = 'reasoning';
    }
    if (added.extra_content) opaque.message = added.extra_content;
    if (choice?.delta?.refusal) isRefusal = true;
    for (const delta of choice?.delta?.tool_calls ?? []) {
      if (typeof (delta.function?.arguments ?? '') !== 'string') throw toModelError(subject, INPUT_NOT_TEXT);
      calls.add(delta);
      if (delta.function?.arguments) onOtherOutput?.(delta.function.arguments);
    }
    finishReason = choice?.finish_reason || finishReason;
    if (chunk?.usage) usage = toUsage(chunk.usage);
  }
  // The client ends a cut stream as it ends a whole one.
  if (!finishReason || GAVE_UP.has(finishReason)) throw toModelError(subject, CUT_STREAM);
  const stopReason = isRefusal ? 'content_filtered' : (STOP_REASONS.get(finishReason) ?? finishReason);
  throwIfFailed(subject, stopReason, usage);

  const extras = calls.all.flatMap(({ extra }, index): [number, unknown][] => (extra ? [[index, extra]] : []));
  if (extras.length > 0) opaque.calls = extras;
  const blocks: ContentBlock[] = [];
  if (reasoning) blocks.push({ reasoningContent: { reasoningText: { text: reasoning } } });
  if (Object.keys(opaque).length > 0) blocks.push(toOpaqueBlock({ modelId, ...opaque }));
  if (text) blocks.push({ text });
  return toResponse([...blocks, ...calls.all.map((call) => ({ call }))], stopReason, usage);
}

/** As Bedrock counts: cached tokens are not among `inputTokens`. */
function toUsage(usage: CompletionUsage): Usage {
  const cached = usage.prompt_tokens_details?.cached_tokens ?? 0;
  return {
    inputTokens: (usage.prompt_tokens ?? cached) - cached,
    outputTokens: usage.completion_tokens ?? 0,
    ...(cached > 0 && { cacheReadInputTokens: cached }),
  };
}
