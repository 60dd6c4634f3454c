import { textOf } from 'hookbus';
import type { ModelRequest, ScriptedReply } from 'hookbus/models';

/** Stands in for a model. It goes by the conversation alone, so it can pick up after a pause. */
export function script({ messages }: ModelRequest): ScriptedReply {
  const [division, refund] = messages.flatMap(({ content }) => content.flatMap((block) => block.toolResult ?? []));
  if (!division) return { toolUses: [{ name: 'divide', input: { a: 10, b: 0 } }] };
  if (!refund) return { toolUses: [{ name: 'refund', input: { dollars: 25 } }] };
  return { text: `The calculator said "${textOf(division)}", and billing said "${textOf(refund)}".` };
}
