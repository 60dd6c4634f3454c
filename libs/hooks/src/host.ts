/** `hookbus/host`: what an agent loop or a transport needs. It is internal, and changes freely. */

export { isYes, openQuestions } from './approvals/answers.js';
export { Approvals } from './approvals/approvals.js';
export { callerIn, IDENTITY_ATTRIBUTE, resumedContext } from './approvals/caller.js';
export { type JudgedCall, judgeBatch, judgeCall } from './approvals/judge-tools.js';
export { type ParsedInput, type ParseInput, ToolInputError } from './approvals/tool-input.js';
export { Chain, type Instruments } from './chain/chain.js';
export { decide, isSet } from './chain/decision.js';
export { type Cancellation, type Fired, Step } from './chain/firing.js';
export type { Verdict } from './chain/hop.js';
export { lineUp, matches } from './chain/order.js';
export { type Attachments, decodeJson, encodeJson, isPlainJson } from './data/json-text.js';
export { reconcile } from './data/reconcile.js';
export { admit, anyObject, anyValue, assertFits, MAX_NESTING } from './data/schema.js';
export { estimateTokens, MAX_EVENT_BYTES, sizeOf } from './data/size.js';
export { checkDepth, copy, type Fields, InvalidValue, isPlainObject, put } from './data/value.js';
export * from './data/value-count.js';
export { FAILURE_CODES, type Failure } from './errors.js';
export { checkReply, checkToolPairs } from './events/conversation.js';
export type { FieldsOf } from './events/event-type.js';
export { copyMessage } from './events/message-copies.js';
export { messageSchema, toolResultSchema, toolSpecSchema } from './events/messages.js';
export { type Caller, interruptRequestSchema, pendingSchema, toErrorInfo, usageSchema } from './events/results.js';
export { EVENTS_BY_NAME } from './events/table.js';
export { Halt, outOfTime } from './halt.js';
export type { Hook, HookCall, HookSource, OpenHooks, Outcome, Tap } from './hook.js';
export {
  addUsage,
  CANCELLED,
  DEFAULT_MAX_ATTEMPTS,
  describeError,
  MAX_ATTRIBUTE_BYTES,
  NO_RESULT,
  waitToRetry,
} from './loop-rules.js';
export { checkName, checkSetup, DEFAULT_SETTINGS, type HookSpec, nameSchema, specSchema } from './registry/spec.js';
export { settleWithin } from './settle-within.js';
export { remove } from './short-list.js';
export { untilAborted } from './until-aborted.js';
