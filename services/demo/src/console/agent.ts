import { textOf } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { type ModelRequest, ScriptedModel, type ScriptedReply } from 'hookbus/models';
import { tools } from '../example/tools.js';

/** Stands in for a model that understands the made-up traffic's prompts. */
function script({ messages }: ModelRequest): ScriptedReply {
  const [result] = messages.flatMap(({ content }) => content.flatMap((block) => block.toolResult ?? []));
  if (result) return { text: `Here is what I found: ${textOf(result)}.`, delayMs: 10 };
  const prompt = messages.map(textOf).join('\n');
  const [, a, b] = /(\d+) divided by (-?\d+)/.exec(prompt) ?? [];
  if (a) return { toolUses: [{ name: 'divide', input: { a: Number(a), b: Number(b) } }] };
  const [, dollars, receiptTo] = /refund my \$(\d+).*(\[EMAIL_\w+\])/.exec(prompt) ?? [];
  if (dollars) return { toolUses: [{ name: 'refund', input: { dollars: Number(dollars), receiptTo } }] };
  return { text: 'We are open from nine to five.', delayMs: 10 };
}

export default () => new Agent({ name: 'support', model: new ScriptedModel([script], { repeat: true }), tools });
