import { randomUUID } from 'node:crypto';
import type { ContentBlock, Usage } from 'hookbus';
import { failed, overflowed, toModelError } from './diagnosis.js';
import type { ModelResponse } from './model.js';
import { CUT_OFF, readToolInput } from './tool-input.js';

/** A tool call as it was streamed. */
export interface RawToolCall {
  id?: string;
  name: string;
  json: string;
  /** What the server attached to the call, and wants back with it. */
  extra?: unknown;
}

export type ReplyPart = ContentBlock | { call: RawToolCall };

/** The stop reasons of a model that said all it meant to. */
const FINISHED = new Set(['end_turn', 'tool_use', 'stop_sequence']);

/** Unique across processes, and short enough for OpenAI, which allows 40 characters. */
export function newToolUseId(): string {
  return `tooluse_${randomUUID().replaceAll('-', '')}`;
}

/** Some failures arrive as a stop reason. They are thrown, so that hooks retry them and nobody takes them for a reply. */
export function throwIfFailed(subject: string, stopReason: string, usage: Usage | undefined): void {
  const isOverflow = stopReason === 'model_context_window_exceeded';
  if (!isOverflow && !/malformed/i.test(stopReason)) return;
  const said = `it stopped with ${stopReason}`;
  throw Object.assign(toModelError(subject, isOverflow ? overflowed(said) : failed(said)), { usage });
}

/** Turns what a provider streamed into a reply that the conversation can hold. */
export function toResponse(parts: readonly ReplyPart[], stopReason: string, usage?: Usage): ModelResponse {
  const ids = new Set<string>();
  const unreadable: [id: string, problem: string][] = [];
  const content = parts.map((part): ContentBlock => {
    if (!('call' in part)) return part;
    const { id, name, json } = part.call;
    const toolUseId = id && !ids.has(id) ? id : newToolUseId();
    ids.add(toolUseId);
    // No input means `{}`, unless the model was stopped before it could write any.
    const neverBegun = part === parts.at(-1) && json.trim() === '' && !FINISHED.has(stopReason);
    const { input, problem } = neverBegun ? { input: {}, problem: CUT_OFF } : readToolInput(json);
    if (problem) unreadable.push([toolUseId, problem]);
    return { toolUse: { toolUseId, name, input } };
  });
  return {
    message: { role: 'assistant', content },
    stopReason: agreeWithContent(stopReason, content),
    ...(usage && { usage }),
    ...(unreadable.length > 0 && { unreadableInputs: Object.fromEntries(unreadable) }),
  };
}

/** Some models say `end_turn` beside tool calls, and some `tool_use` without any. */
function agreeWithContent(stopReason: string, content: readonly ContentBlock[]): string {
  if (stopReason !== 'end_turn' && stopReason !== 'tool_use') return stopReason;
  return content.some((block) => block.toolUse) ? 'tool_use' : 'end_turn';
}
