import * as strands from '@strands-agents/sdk';

/** What the model reads when a call has no real result. None of it mentions hooks. */
export const NO_RESULT = {
  cancelled: 'The tool call was cancelled.',
  notRun: 'The tool was not run.',
  unapproved: 'The tool was not run again, as that would need a new approval.',
  changed: 'The tool was not run: the call was changed, and would need a new approval.',
  background: 'The tool was not run: this agent runs no tools in the background.',
  withheld: 'The tool ran, but its result is not available.',
  unknown: 'The run stopped during this call. Its outcome is unknown: the tool may or may not have run.',
} as const;

export function errorResult(toolUseId: string, text: string): strands.ToolResultBlock {
  return new strands.ToolResultBlock({ toolUseId, status: 'error', content: [new strands.TextBlock(text)] });
}

export function resultsMessage(content: strands.ToolResultBlock[]): strands.Message {
  return new strands.Message({ role: 'user', content });
}
