import type { RawToolCall } from '../response.js';
import { CUT_OFF, readToolInput } from '../tool-input.js';
import type { CallDelta } from './delta.js';

/** Joins the streamed pieces of tool calls. */
export class ToolCalls {
  readonly all: RawToolCall[] = [];
  readonly #latestByIndex = new Map<CallDelta['index'], RawToolCall>();

  add(delta: CallDelta): void {
    let call = this.#latestByIndex.get(delta.index);
    if (!call || startsAnother(call, delta)) {
      call = { name: '', json: '' };
      this.all.push(call);
      this.#latestByIndex.set(delta.index, call);
    }
    call.id ||= delta.id ?? undefined;
    call.name ||= delta.function?.name ?? '';
    call.extra = delta.extra_content ?? call.extra;
    call.json += delta.function?.arguments ?? '';
  }
}

/** Some servers give every call the same index, or none, and some repeat a call's name in each of its pieces. */
function startsAnother(call: RawToolCall, { id, function: piece }: CallDelta): boolean {
  if (!piece?.name || !call.name) return false;
  if (piece.name !== call.name || (id && call.id && id !== call.id)) return true;
  const opensInput = piece.arguments?.trimStart().startsWith('{') ?? false;
  return opensInput && call.json.trim() !== '' && readToolInput(call.json).problem !== CUT_OFF;
}
