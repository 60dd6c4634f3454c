import * as strands from '@strands-agents/sdk';
import { NO_RESULT as IN_EVERY_LOOP } from 'hookbus/internal/loop-rules';

/** With the two cases that only Strands has. */
export const NO_RESULT = {
  ...IN_EVERY_LOOP,
  changed: 'The tool was not run: the call was changed, and would need a new approval.',
  background: 'The tool was not run: this agent runs no tools in the background.',
} as const;

export function errorResult(toolUseId: string, text: string): strands.ToolResultBlock {
  return new strands.ToolResultBlock({ toolUseId, status: 'error', content: [new strands.TextBlock(text)] });
}

export function resultsMessage(content: strands.ToolResultBlock[]): strands.Message {
  return new strands.Message({ role: 'user', content });
}
