/** `hookbus/agent`: the loop, tools and the built-in providers. */

export { AgentError, type AgentErrorCode } from 'hookbus/host';
export type { ClaimedSession, SessionChange } from 'hookbus/internal/contract';
export type { InvokeOptions, Prompt, ResumeOptions } from 'hookbus/internal/engine';
export { Agent, type StreamEvent } from './agent.js';
export type { AgentOptions } from './options.js';
export { HistoryRepair } from './providers/history-repair.js';
export { ModelRetryStrategy } from './providers/model-retry-strategy.js';
export { SessionManager, type SessionManagerOptions, type SessionStore } from './providers/session-manager.js';
export { SlidingWindowConversationManager } from './providers/sliding-window.js';
export { SummarizingConversationManager } from './providers/summarizing.js';
export type { AsToolOptions } from './sub-agent-tool.js';
export { type Tool, type ToolContext, type ToolDefinition, tool, toolContent } from './tool.js';
