import { z } from 'zod';

/** What one chunk adds to a reply. Compatible servers leave out fields that OpenAI always sends, and add their own. */

const textPart = z.object({ type: z.literal('text'), text: z.string() });
const thinkingPart = z.object({ type: z.literal('thinking'), thinking: z.array(textPart) });

const callSchema = z.object({
  index: z.number().nullish(),
  id: z.string().nullish(),
  function: z.object({ name: z.string().nullish(), arguments: z.string().nullish() }).nullish(),
  extra_content: z.unknown().optional(),
});

export const deltaSchema = z.object({
  /** Mistral's reasoning models send a list of parts. */
  content: z.union([z.string(), z.array(z.union([textPart, thinkingPart]))]).nullish(),
  refusal: z.string().nullish(),
  reasoning_content: z.string().nullish().catch(undefined),
  reasoning: z.string().nullish().catch(undefined),
  extra_content: z.unknown().optional(),
  tool_calls: z.array(callSchema).nullish(),
});

type Delta = z.infer<typeof deltaSchema>;
export type CallDelta = z.infer<typeof callSchema>;

export function textIn({ content, refusal }: Delta): string {
  if (!Array.isArray(content)) return content || refusal || '';
  return content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

/** The reasoning, and the field that it came in unless that is the usual one. */
export function thoughtIn(delta: Delta): { thought: string; field?: 'reasoning' | 'content' } {
  if (delta.reasoning_content) return { thought: delta.reasoning_content };
  if (delta.reasoning) return { thought: delta.reasoning, field: 'reasoning' };
  const parts = Array.isArray(delta.content) ? delta.content : [];
  const texts = parts.flatMap((part) => (part.type === 'thinking' ? part.thinking : []));
  return { thought: texts.map(({ text }) => text).join(''), field: 'content' };
}
