import type { ContentBlock, Message } from 'hookbus';

const MAX_NAME_LENGTH = 64;

/**
 * Replaces the tool names and ids that a provider would refuse. A model can make one up or repeat an id, and
 * every later request would then fail. A replacement depends only on what precedes it, so prompt caches hold.
 */
export function withLegalCalls(messages: readonly Message[], maxIdLength: number): Message[] {
  const taken = new Set<string>();
  const sentAs = new Map<string, string>();
  let replacements = 0;

  function claim(id: string): string {
    let legal = id;
    while (taken.has(legal) || legal.length > maxIdLength || !/^[\w-]+$/.test(legal)) legal = `call_${++replacements}`;
    taken.add(legal);
    sentAs.set(id, legal);
    return legal;
  }

  function legalBlock(block: ContentBlock): ContentBlock {
    const { toolUse, toolResult } = block;
    if (toolUse) return { toolUse: { ...toolUse, toolUseId: claim(toolUse.toolUseId), name: legalName(toolUse.name) } };
    if (!toolResult) return block;
    return { toolResult: { ...toolResult, toolUseId: sentAs.get(toolResult.toolUseId) ?? toolResult.toolUseId } };
  }

  return messages.map(({ role, content }) => ({ role, content: content.map(legalBlock) }));
}

function legalName(name: string): string {
  return name.slice(0, MAX_NAME_LENGTH).replace(/[^\w-]/g, '_') || 'unnamed';
}
