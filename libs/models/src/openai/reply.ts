import type { Usage } from 'hookbus';
import type { ChatCompletionChunk } from 'openai/resources/chat/completions';
import type { CompletionUsage } from 'openai/resources/completions';
import { CUT_STREAM, type Diagnosis, toModelError } from '../diagnosis.js';
import type { ModelResponse } from '../model.js';
import { toResponse } from '../response.js';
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

/** Gathers the chunks of a chat completion into one reply. */
export async function readChatReply(
  chunks: AsyncIterable<ChatCompletionChunk>,
  subject: string,
  onText: (text: string) => void,
): Promise<ModelResponse> {
  const calls = new ToolCalls();
  let text = '';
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
    if (choice?.delta?.refusal) isRefusal = true;
    for (const delta of choice?.delta?.tool_calls ?? []) {
      if (typeof (delta.function?.arguments ?? '') !== 'string') throw toModelError(subject, INPUT_NOT_TEXT);
      calls.add(delta);
    }
    finishReason = choice?.finish_reason || finishReason;
    if (chunk?.usage) usage = toUsage(chunk.usage);
  }
  // The client ends a cut stream as it ends a whole one.
  if (!finishReason || GAVE_UP.has(finishReason)) throw toModelError(subject, CUT_STREAM);
  const stopReason = isRefusal ? 'content_filtered' : (STOP_REASONS.get(finishReason) ?? finishReason);
  return toResponse([...(text ? [{ text }] : []), ...calls.all.map((call) => ({ call }))], stopReason, usage);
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
