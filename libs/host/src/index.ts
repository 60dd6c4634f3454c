/** `hookbus/host`: the engine, for putting a loop or a gateway of your own under hooks. */

export { type ParsedInput, type ParseInput, ToolInputError } from './approvals/tool-input.js';
export type { WriteLimits } from './chain/write-limits.js';
export type { Delegate } from './delegation/delegating-call.js';
export type { EndReason } from './engine/ending.js';
export type { Invocation } from './engine/invocation.js';
export type { ModelReply } from './engine/model-reply.js';
export type { ModelCall, ModelInput, ModelOutcome, ModelStep, ModelVerdict } from './engine/model-step.js';
export type { Conversation, FollowUp, HostOptions, Progress, Start } from './engine/settings.js';
export type { Refused } from './engine/state.js';
export type { HostTools } from './engine/tool-access.js';
export type { ToolBatch } from './engine/tool-batch.js';
export { type ToolOutcome, ToolResultError } from './engine/tool-outcome.js';
export type { AllowedCall, ToolStep } from './engine/tool-step.js';
export { AgentError, type AgentErrorCode } from './errors.js';
export { Host, type Sender } from './host.js';
