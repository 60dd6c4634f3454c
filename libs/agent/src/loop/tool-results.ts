import type { Message, ToolResult, ToolUse } from 'hookbus';

export function errorResult(toolUseId: string, text: string): ToolResult {
  return { toolUseId, status: 'error', content: [{ text }] };
}

export function resultsMessage(results: readonly ToolResult[]): Message {
  return { role: 'user', content: results.map((toolResult) => ({ toolResult })) };
}

/** The results of these calls as the conversation holds them. A hook may have edited them, or added more after them. */
export function resultsIn(history: readonly Message[], [first]: readonly ToolUse[]): Message {
  const answers = ({ content }: Message) => content.some((block) => block.toolResult?.toolUseId === first?.toolUseId);
  return history.findLast(answers) ?? resultsMessage([]);
}
