import type { ToolResult, ToolResultBlock } from 'hookbus';
import { isBlank } from './alternate.js';

/** A result's content, never blank. Where its status can't be sent, the text says that it is an error. */
export function resultContent({ content, status }: ToolResult, { sendsStatus }: { sendsStatus: boolean }) {
  const [first, ...rest] = content.filter((block) => !isBlank(block));
  const blocks = (...head: ToolResultBlock[]) => [...head, ...rest];
  if (!first) return blocks({ text: status === 'error' ? 'Error: the tool failed.' : '(no output)' });
  if (status !== 'error' || sendsStatus) return blocks(first);
  return first.text === undefined ? blocks({ text: 'Error:' }, first) : blocks({ text: `Error: ${first.text}` });
}
