import type { ContentBlock, Message, ToolUse } from 'hookbus';
import type { ChatCompletionAssistantMessageParam } from 'openai/resources/chat/completions';
import { asText } from '../history/attachments.js';
import { toJsonText } from '../history/json-text.js';
import { type OpaqueFields, readOpaqueBlock } from '../history/opaque-fields.js';
import { wellFormed } from '../history/well-formed.js';
import type { Dialect } from './dialect.js';

export const PARAGRAPH_BREAK = '\n\n';

/** Google's own stand-in, for a call that another model or a hook made. */
const NO_SIGNATURE = { google: { thought_signature: 'skip_thought_signature_validator' } };

/** A reply as its server sent it, with the reasoning and the opaque fields that the server wants back. */
export function toAssistantMessage(
  content: Message['content'],
  modelId: string,
  { demandsReasoning, demandsSignature }: Dialect,
): ChatCompletionAssistantMessageParam {
  const opaque = content.map(readOpaqueBlock).findLast((fields) => fields?.modelId === modelId);
  const calls = content
    .flatMap(({ toolUse }) => toolUse ?? [])
    .map((toolUse, index) => {
      const extra = extraOf(opaque, index) ?? (demandsSignature && index === 0 ? NO_SIGNATURE : undefined);
      return { ...toCall(toolUse), ...(extra !== undefined && { extra_content: extra }) };
    });
  const said = content.filter((block) => !block.toolUse && !block.reasoningContent).map((block) => asText(block).text);
  const reasoning = content.map(unsignedReasoning).join('') || (demandsReasoning && calls.length > 0 ? ' ' : '');
  return {
    role: 'assistant',
    ...toWords(wellFormed(said.join(PARAGRAPH_BREAK)), wellFormed(reasoning), opaque?.reasoningField),
    ...(opaque?.message !== undefined && { extra_content: opaque.message }),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

function toWords(text: string, reasoning: string, field = 'reasoning_content'): object {
  if (!reasoning) return { content: text };
  if (field !== 'content') return { content: text, [field]: reasoning };
  const thinking = { type: 'thinking', thinking: [{ type: 'text', text: reasoning }] };
  return { content: text ? [thinking, { type: 'text', text }] : [thinking] };
}

/** Signed reasoning is another provider's, and guards leave it unread because of its signature. */
function unsignedReasoning({ reasoningContent }: ContentBlock): string {
  const reasoning = reasoningContent?.reasoningText;
  return reasoning && !reasoning.signature ? reasoning.text : '';
}

function extraOf(opaque: OpaqueFields | undefined, index: number): unknown {
  return opaque?.calls?.find(([position]) => position === index)?.[1];
}

function toCall({ toolUseId, name, input }: ToolUse) {
  return { id: toolUseId, type: 'function' as const, function: { name, arguments: toJsonText(input) } };
}
