import { textOf } from 'hookbus';
import type { ModelRequest, ScriptedReply } from 'hookbus/models';

const PAUSE_BETWEEN_WORDS_MS = 20;

/** Stands in for a model. It goes by the conversation alone, so it can pick up after a pause. */
export function script({ messages }: ModelRequest): ScriptedReply {
  const [division, refund] = messages.flatMap(({ content }) => content.flatMap((block) => block.toolResult ?? []));
  if (!division) return { toolUses: [{ name: 'divide', input: { a: 10, b: 0 } }] };
  if (!refund) {
    const [receiptTo] = /\[EMAIL_\w+\]/.exec(messages.map(textOf).join('\n')) ?? [];
    return { toolUses: [{ name: 'refund', input: { dollars: 25, ...(receiptTo && { receiptTo }) } }] };
  }
  const text = `The calculator said "${textOf(division)}", and billing said "${textOf(refund)}".`;
  return { text, delayMs: PAUSE_BETWEEN_WORDS_MS };
}
