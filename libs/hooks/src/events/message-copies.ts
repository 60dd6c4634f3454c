import { isSame } from '../data/reconcile.js';
import { copy, type Fields } from '../data/value.js';
import type { ContentBlock, Message, ToolResultBlock } from './messages.js';

/**
 * `copy` and `isSame` for messages. A hook that reads one message pays for copying and comparing them
 * all, and code that knows the three common blocks does that about four times as fast as the general walk.
 */

type Block = ContentBlock | ToolResultBlock;

/** It keeps the order of keys, on which an approval's fingerprint depends. */
export function copyMessage(message: Message): Message {
  const content = copyBlocks(message.content);
  // A literal is quicker to make than a spread.
  return firstKeyOf(message) === 'role' ? { role: message.role, content } : { ...message, content };
}

function copyBlocks<B extends Block>(blocks: readonly B[]): B[] {
  // Nearly every list is this short, and a literal is quicker to make than the result of `map`.
  if (blocks.length === 1) return [copyBlock(blocks[0] as B)];
  return blocks.length === 2 ? [copyBlock(blocks[0] as B), copyBlock(blocks[1] as B)] : blocks.map(copyBlock);
}

function copyBlock<B extends Block>(block: B): B {
  const { text, toolUse, toolResult } = block as ContentBlock;
  if (text !== undefined) return { text } as B;
  if (toolUse) return { toolUse: { ...toolUse, input: copy(toolUse.input) } } as B;
  if (toolResult) return { toolResult: { ...toolResult, content: copyBlocks(toolResult.content) } } as B;
  return copy(block);
}

export function isSameMessage(original: Message, draft: unknown): boolean {
  if (original === draft) return true;
  if (!hasKeys(draft, 2)) return isSame(original, draft);
  return draft.role === original.role && isSameBlocks(original.content, draft.content);
}

function isSameBlocks(original: readonly Block[], draft: unknown): boolean {
  if (!Array.isArray(draft) || draft.length !== original.length) return false;
  for (let index = 0; index < draft.length; index++) {
    if (!isSameBlock(original[index] as ContentBlock, draft[index])) return false;
  }
  return true;
}

function isSameBlock(original: ContentBlock, draft: unknown): boolean {
  const { text, toolUse, toolResult } = original;
  if (hasKeys(draft, 1)) {
    if (text !== undefined) return draft.text === text;
    if (toolUse && hasKeys(draft.toolUse, 3)) {
      const { toolUseId, name, input } = draft.toolUse;
      return toolUseId === toolUse.toolUseId && name === toolUse.name && isSame(toolUse.input, input);
    }
    if (toolResult?.status && hasKeys(draft.toolResult, 3)) {
      const { toolUseId, status, content } = draft.toolResult;
      return (
        toolUseId === toolResult.toolUseId && status === toolResult.status && isSameBlocks(toolResult.content, content)
      );
    }
  }
  return isSame(original, draft);
}

function firstKeyOf(value: object): string | undefined {
  for (const key in value) return key;
  return undefined;
}

/** Whether it is an object with this many keys, so that comparing that many known ones compares it all. */
function hasKeys(value: unknown, count: number): value is Fields {
  if (typeof value !== 'object' || value === null) return false;
  let keys = 0;
  for (const _key in value) keys++;
  return keys === count;
}
