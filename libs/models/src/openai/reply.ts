import type { ContentBlock, Usage } from 'hookbus';
import type { ChatCompletionChunk } from 'openai/resources/chat/completions';
import { CUT_STREAM, type Diagnosis, toModelError } from '../diagnosis.js';
import { type OpaqueFields, toOpaqueBlock } from '../history/opaque-fields.js';
import type { GenerateOptions, ModelResponse } from '../model.js';
import { throwIfFailed, toResponse } from '../response.js';
import { deltaSchema, textIn, thoughtIn } from './delta.js';
import { ToolCalls } from './tool-calls.js';
import { toUsage } from './usage.js';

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
    const choice = chunk?.choices?.[0];
    const { data: delta, error } = deltaSchema.safeParse(choice?.delta ?? {});
    if (error) throw toModelError(subject, unreadable(error.issues[0]?.path ?? []));
    const { thought, field } = thoughtIn(delta);
    if (thought) {
      reasoning += thought;
      onOtherOutput?.(thought);
      if (field) opaque.reasoningField = field;
    }
    const piece = textIn(delta);
    if (piece) {
      text += piece;
      onText(piece);
    }
    if (delta.extra_content) opaque.message = delta.extra_content;
    if (delta.refusal) isRefusal = true;
    for (const call of delta.tool_calls ?? []) {
      calls.add(call);
      if (call.function?.arguments) onOtherOutput?.(call.function.arguments);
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

function unreadable(path: readonly PropertyKey[]): Diagnosis {
  if (path.at(-1) === 'arguments') return INPUT_NOT_TEXT;
  const field = ['delta', ...path].join('.');
  return { code: 'rejected', detail: `sent a ${field} that hookbus cannot read. Use a model that replies with text.` };
}
