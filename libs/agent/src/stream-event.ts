import type { HookRef, InvocationResult, ToolResult, ToolUse } from 'hookbus';

/** What `agent.stream()` yields. */
export type StreamEvent =
  /** More of the current reply. */
  | { type: 'text'; text: string }
  /** The text of the current reply so far is void: it was retried, rewritten or withheld. */
  | { type: 'reset' }
  /** A call, as the hooks left it. It ends the current reply. */
  | { type: 'toolUse'; toolUse: ToolUse }
  | { type: 'toolResult'; toolResult: ToolResult; cancelledBy?: HookRef }
  /** Always the last. */
  | { type: 'result'; result: InvocationResult };
