import type { ContentBlock, Message, ToolUse } from 'hookbus';

const MAX_NAME_LENGTH = 64;

/**
 * Replaces the tool names and ids that a provider would refuse. A model can make one up or repeat an id, and
 * every later request would then fail. A replacement depends only on what precedes it, so prompt caches hold.
 */
export function withLegalCalls(messages: readonly Message[], maxIdLength: number): Message[] {
  const taken = new Set<string>();
  let replacements = 0;
  return renameCalls(messages, ({ toolUseId }) => {
    let legal = toolUseId;
    while (taken.has(legal) || legal.length > maxIdLength || !/^[\w-]+$/.test(legal)) legal = `call_${++replacements}`;
    taken.add(legal);
    return legal;
  });
}

/** Gives the calls Kimi's own ids, `functions.NAME:INDEX`. One that has such an id keeps it, unless it is a repeat. */
export function withNumberedCalls(messages: readonly Message[]): Message[] {
  const taken = new Set<string>();
  return renameCalls(messages, ({ toolUseId, name }) => {
    let id = toolUseId;
    for (let index = taken.size; taken.has(id) || !/^(functions\.)?[\w-]+:\d+$/.test(id); index++) {
      id = `functions.${legalName(name)}:${index}`;
    }
    taken.add(id);
    return id;
  });
}

function renameCalls(messages: readonly Message[], idFor: (call: ToolUse) => string): Message[] {
  const sentAs = new Map<string, string>();

  function legalBlock(block: ContentBlock): ContentBlock {
    const { toolUse, toolResult } = block;
    if (toolUse) {
      const toolUseId = idFor(toolUse);
      sentAs.set(toolUse.toolUseId, toolUseId);
      return { toolUse: { ...toolUse, toolUseId, name: legalName(toolUse.name) } };
    }
    if (!toolResult) return block;
    return { toolResult: { ...toolResult, toolUseId: sentAs.get(toolResult.toolUseId) ?? toolResult.toolUseId } };
  }

  return messages.map(({ role, content }) => ({ role, content: content.map(legalBlock) }));
}

function legalName(name: string): string {
  return name.slice(0, MAX_NAME_LENGTH).replace(/[^\w-]/g, '_') || 'unnamed';
}
