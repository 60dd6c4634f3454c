import type { Message, Pending, ToolResult, ToolUse } from 'hookbus';

/** What the model reads when a call has no real result. None of it mentions hooks. */
export const NO_RESULT = {
  cancelled: 'The tool call was cancelled.',
  notRun: 'The tool was not run.',
  declined: 'The tool was not run: the call was declined.',
  changed: 'The tool was not run: the call was changed, and would need a new approval.',
  unapproved: 'The tool was not run again, as that would need a new approval.',
  unfinished: 'The sub-agent was stopped before it had finished. Its earlier calls may have run.',
  withheld: 'The tool ran, but its result is not available.',
  unknown: 'The run stopped during this call. Its outcome is unknown: the tool may or may not have run.',
} as const;

export function errorResult(toolUseId: string, text: string): ToolResult {
  return { toolUseId, status: 'error', content: [{ text }] };
}

/** The result of a call that is given up. In a batch that a sub-agent has paused, it may have run in part or in whole. */
export function resultWithoutRunning(toolUseId: string, text: string, delegation: Pending['delegation']): ToolResult {
  if (!delegation) return errorResult(toolUseId, text);
  const finished = delegation.finished.find(({ result }) => result.toolUseId === toolUseId);
  return finished?.result ?? errorResult(toolUseId, NO_RESULT.unfinished);
}

export function resultsMessage(results: readonly ToolResult[]): Message {
  return { role: 'user', content: results.map((toolResult) => ({ toolResult })) };
}

/** The results of these calls as the conversation holds them. A hook may have edited them, or added more after them. */
export function resultsIn(history: readonly Message[], [first]: readonly ToolUse[]): Message {
  const answers = ({ content }: Message) => content.some((block) => block.toolResult?.toolUseId === first?.toolUseId);
  return history.findLast(answers) ?? resultsMessage([]);
}
