import type { ContentBlock, Message, ToolResultBlock } from 'hookbus';
import { paint, safeLine, safeText } from 'hookbus/internal/terminal';
import { toPlainJson } from 'hookbus/internal/values';
import { excerpt } from './describe.js';

/** The content is indented, so that it can't pass for another message. */
export function formatMessage({ role, content }: Message): string {
  const body = safeText(content.map(describeBlock).join('\n')).replace(/^(?=.)/gm, '  ');
  return `${paint('bold', safeLine(role))}\n${body}`;
}

function describeBlock(block: ContentBlock & ToolResultBlock): string {
  const { text, toolUse, toolResult, document } = block;
  if (text !== undefined) return text;
  if (toolUse) return `→ ${toolUse.name} ${excerpt(toPlainJson(toolUse.input))}`;
  if (toolResult) {
    return `${toolResult.status === 'error' ? '✗' : '←'} ${excerpt(toolResult.content.map(describeBlock).join(' '))}`;
  }
  if ('json' in block) return toPlainJson(block.json);
  return document ? `[document ${document.name}]` : `[${Object.keys(block).join()}]`;
}
