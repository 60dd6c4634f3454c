/** `hookbus/internal/events`: the event table and the schemas of the events' fields. */

export { checkOpenCalls, checkReply, checkToolPairs } from '../events/conversation.js';
export { eventsNamed } from '../events/event-names.js';
export { type FieldsOf, HISTORY_FIELDS } from '../events/event-type.js';
export { hasField, TOOL_USE_ALIASES, whyNotWritable } from '../events/field-names.js';
export { copyMessage, isSameMessage } from '../events/message-copies.js';
export { messageSchema, toolResultSchema, toolSpecSchema, toolUseSchema } from '../events/messages.js';
export {
  type Answer,
  type Caller,
  type FilledInput,
  type FinishedCall,
  type InterruptRequest,
  interruptRequestSchema,
  type PausedCall,
  pendingSchema,
  type Refusal,
  toErrorInfo,
  usageSchema,
} from '../events/results.js';
export { EVENTS_BY_NAME, HOOK_EVENTS, MCP_CLIENT_MODEL_ID } from '../events/table.js';
