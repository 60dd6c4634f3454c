/** `hookbus`: what the author of a hook needs. */

// Our types, and those of the AWS client, use Node's. This spares a user's tsconfig from listing them.
/// <reference types="node" preserve="true" />

export { type FailureCode, HookbusError, HookError, SetupError } from './errors.js';
export type { Decision, Evidence } from './events/decision.js';
export type { EventType } from './events/event-type.js';
export {
  type ContentBlock,
  type Message,
  type ToolResult,
  type ToolResultBlock,
  type ToolSpec,
  type ToolUse,
  textOf,
  toolUsesOf,
} from './events/messages.js';
export type { ErrorInfo, HookRef, Interrupt, InvocationResult, Pending, StepOutcome, Usage } from './events/results.js';
export {
  AfterInvocationEvent,
  AfterModelCallEvent,
  AfterToolCallEvent,
  AfterToolsEvent,
  ALL_EVENTS,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
  type EventName,
  MessageAddedEvent,
  ModelTextEvent,
} from './events/table.js';
export type { RunHop, RunStep, Trail } from './events/trail.js';
export type {
  Ancestor,
  CallbackEvent,
  DeepReadonly,
  GuardEvent,
  InvocationContext,
  ObservedEvent,
} from './events/views.js';
export { readOptions } from './read-options.js';
export { type HookProvider, HookRegistry } from './registry/registry.js';
export type { HookOptions, HookSettings } from './registry/spec.js';
