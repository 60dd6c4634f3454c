import type { ContentBlock, Message } from 'hookbus';

export function isBlank(block: { readonly text?: string }): boolean {
  return block.text?.trim() === '';
}

/**
 * The conversation as Bedrock and most chat templates demand it: user and assistant in turn, the user
 * first and last, nothing blank, and tool results straight after their calls. Hooks may leave it otherwise.
 */
export function alternate(messages: readonly Message[]): Message[] {
  const turns: Message[] = [];
  for (const { role, content } of messages) {
    for (const block of content) {
      if (isBlank(block)) continue;
      const last = turns.at(-1);
      if (last?.role === role) last.content.push(block);
      else turns.push({ role, content: [block] });
    }
  }
  if (turns[0]?.role !== 'user') turns.unshift({ role: 'user', content: [{ text: '(start of the conversation)' }] });
  if (turns.at(-1)?.role !== 'user') turns.push({ role: 'user', content: [{ text: '(continue)' }] });
  return turns.map(({ role, content }) => ({ role, content: resultsFirst(content) }));
}

/** Only the model can have reasoned, and providers refuse a reply that is nothing else, as one that was cut short is. */
export function withoutLoneReasoning({ role, content }: Message): Message {
  const rest = content.filter((block) => !block.reasoningContent);
  const saysMore = rest.some((block) => !isBlank(block) && !block.cachePoint);
  return { role, content: role === 'assistant' && saysMore ? content : rest };
}

function resultsFirst(content: ContentBlock[]): ContentBlock[] {
  return [...content.filter((block) => block.toolResult), ...content.filter((block) => !block.toolResult)];
}
