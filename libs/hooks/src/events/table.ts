import { z } from 'zod';
import { estimateTokens } from '../data/size.js';
import { InvalidValue } from '../data/value.js';
import { checkOpenCalls, checkReply, checkToolPairs, isTailOf } from './conversation.js';
import { defineEvent, type EventType } from './event-type.js';
import {
  type Message,
  messageSchema,
  type ToolResult,
  type ToolUse,
  toolResultSchema,
  toolSpecSchema,
  toolUseSchema,
  toolUsesOf,
} from './messages.js';
import { errorInfoSchema, outcomeSchema, pendingSchema, resultSchema, usageSchema } from './results.js';
import type { CallbackEvent } from './views.js';

/** The event table. Each row gives an event's types, its writable fields and the checks on them. */

/** The `modelId` under which the MCP gateway shows hooks what its client will read. No model is called, and no token is used. */
export const MCP_CLIENT_MODEL_ID = 'mcp-client';

const MAX_RETRY_DELAY_MS = 600_000;
const MAX_HOLD = 1_000_000;

const messages = z.array(messageSchema);
const history = messages;
const outcome = outcomeSchema;
const error = errorInfoSchema.optional();
const attempt = z.int();
const durationMs = z.number();
const trueOrText = z.union([z.boolean(), z.string()], 'expected true, false or a string').optional();
const cancel = trueOrText;
const retry = z
  .union(
    [z.boolean(), z.strictObject({ afterMs: z.number().min(0).max(MAX_RETRY_DELAY_MS) })],
    'expected true, false or { afterMs }',
  )
  .optional();

export type BeforeInvocationEvent = CallbackEvent<typeof BeforeInvocationEvent>;
export const BeforeInvocationEvent = defineEvent({
  name: 'BeforeInvocation',
  phase: 'before',
  reads: {},
  writes: { messages, cancel, history, pending: pendingSchema.optional() },
  cancelsWhenEmpty: 'messages',
  check(changes) {
    if (changes.messages) checkOpenCalls(changes.messages);
    // A restored conversation may end in calls that were paused or cut short. The loop closes them.
    if (changes.history) checkToolPairs(changes.history);
  },
});

export type MessageAddedEvent = CallbackEvent<typeof MessageAddedEvent>;
export const MessageAddedEvent = defineEvent({
  name: 'MessageAdded',
  phase: 'notice',
  reads: { message: messageSchema },
  writes: { history },
  check: checkHistoryEdit,
});

export type BeforeModelCallEvent = CallbackEvent<typeof BeforeModelCallEvent>;
export const BeforeModelCallEvent = defineEvent({
  name: 'BeforeModelCall',
  phase: 'before',
  reads: { modelId: z.string(), projectedInputTokens: z.int(), contextWindow: z.int().optional(), history },
  writes: { messages, toolSpecs: z.array(toolSpecSchema), systemPrompt: z.string().optional(), cancel },
  cancelsWhenEmpty: 'messages',
  check({ messages, toolSpecs }) {
    if (messages) checkOpenCalls(messages);
    if (toolSpecs && new Set(toolSpecs.map(({ name }) => name)).size < toolSpecs.length) {
      throw new InvalidValue('two of the toolSpecs have one name');
    }
  },
  derive: (_changes, after) => ({ projectedInputTokens: estimateTokens(after) }),
});

export type ModelTextEvent = CallbackEvent<typeof ModelTextEvent>;
export const ModelTextEvent = defineEvent({
  name: 'ModelText',
  phase: 'stream',
  reads: { final: z.boolean(), preceding: z.string(), history },
  writes: {
    text: z.string(),
    hold: z.int(`expected a whole number from 0 to ${MAX_HOLD}`).min(0).max(MAX_HOLD),
    cancel,
  },
  guardsWrite: ['hold'],
});

export type AfterModelCallEvent = CallbackEvent<typeof AfterModelCallEvent>;
export const AfterModelCallEvent = defineEvent({
  name: 'AfterModelCall',
  phase: 'after',
  reads: { outcome, durationMs, error, attempt, usage: usageSchema.optional() },
  writes: {
    stopResponse: z.strictObject({ message: messageSchema, stopReason: z.string() }).optional(),
    retry,
    cancel,
    history,
  },
  check(changes, before) {
    checkNotRemoved(changes, 'stopResponse');
    if (changes.stopResponse) checkReply(changes.stopResponse.message);
    checkHistoryEdit(changes, before);
  },
});

export type BeforeToolsEvent = CallbackEvent<typeof BeforeToolsEvent>;
export const BeforeToolsEvent = defineEvent({
  name: 'BeforeTools',
  phase: 'before',
  reads: { message: messageSchema, history },
  writes: { cancel },
  aboutTools: true,
  approves: 'message',
});

export type BeforeToolCallEvent = CallbackEvent<typeof BeforeToolCallEvent>;
export const BeforeToolCallEvent = defineEvent({
  name: 'BeforeToolCall',
  phase: 'before',
  reads: { requestedTool: z.string(), history },
  writes: {
    toolUse: toolUseSchema as z.ZodType<Readonly<Omit<ToolUse, 'input'>> & Pick<ToolUse, 'input'>>,
    selectedTool: toolSpecSchema.shape.name.optional(),
    result: toolResultSchema.optional(),
    cancel,
  },
  aboutTools: true,
  approves: 'toolUse',
  changeLabels: { toolUse: 'toolUse.input' },
  check(changes, before) {
    const { name, toolUseId } = changes.toolUse ?? before.toolUse;
    if (name !== before.toolUse.name) throw new InvalidValue('toolUse.name is read-only. Set selectedTool instead');
    if (toolUseId !== before.toolUse.toolUseId) throw new InvalidValue('toolUse.toolUseId is read-only');
    checkResultId(changes, before);
  },
  derive(changes, { toolUse, selectedTool, requestedTool }) {
    return 'selectedTool' in changes ? { toolUse: { ...toolUse, name: selectedTool ?? requestedTool } } : undefined;
  },
});

export type AfterToolCallEvent = CallbackEvent<typeof AfterToolCallEvent>;
export const AfterToolCallEvent = defineEvent({
  name: 'AfterToolCall',
  phase: 'after',
  reads: { outcome, durationMs, toolUse: toolUseSchema, error, attempt, history },
  writes: { result: toolResultSchema, retry, cancel },
  aboutTools: true,
  check(changes, before) {
    checkNotRemoved(changes, 'result');
    checkResultId(changes, before);
  },
});

export type AfterToolsEvent = CallbackEvent<typeof AfterToolsEvent>;
export const AfterToolsEvent = defineEvent({
  name: 'AfterTools',
  phase: 'after',
  reads: { outcome, durationMs, message: messageSchema, history },
  writes: { endTurn: trueOrText },
  aboutTools: true,
});

export type AfterInvocationEvent = CallbackEvent<typeof AfterInvocationEvent>;
export const AfterInvocationEvent = defineEvent({
  name: 'AfterInvocation',
  phase: 'after',
  reads: {
    outcome,
    durationMs,
    result: resultSchema.optional(),
    error,
    /** How many follow-up prompts have led to this invocation. */
    followUps: z.int(),
    history,
    pending: pendingSchema.optional(),
  },
  writes: {
    resume: z
      .union([z.string(), messageSchema.shape.content], 'expected a text or a list of content blocks')
      .optional(),
  },
  check({ resume }) {
    if (Array.isArray(resume)) checkOpenCalls([{ role: 'user', content: resume }]);
  },
});

/** The events that an observer can get, in the order in which an invocation first fires them. */
export const ALL_EVENTS = [
  BeforeInvocationEvent,
  MessageAddedEvent,
  BeforeModelCallEvent,
  AfterModelCallEvent,
  BeforeToolsEvent,
  BeforeToolCallEvent,
  AfterToolCallEvent,
  AfterToolsEvent,
  AfterInvocationEvent,
] as const;

/** Those, and the one that fires for each piece of a reply. */
export const HOOK_EVENTS = [...ALL_EVENTS.slice(0, 3), ModelTextEvent, ...ALL_EVENTS.slice(3)];

export type EventName = (typeof HOOK_EVENTS)[number]['name'];

export const EVENTS_BY_NAME = Object.fromEntries(HOOK_EVENTS.map((type) => [type.name, type])) as Record<
  EventName,
  (typeof HOOK_EVENTS)[number]
> as Record<EventName, EventType<EventName>>;

function checkHistoryEdit(changes: { history?: Message[] }, before: { history: Message[] }): void {
  if (!changes.history) return;
  const openCalls = toolUsesOf(before.history.at(-1)).map(({ toolUseId }) => toolUseId);
  // Dropping the oldest messages can only break the pair at the cut.
  if (isTailOf(before.history, changes.history)) checkToolPairs(changes.history.slice(0, 1));
  else checkOpenCalls(changes.history, openCalls);
}

function checkResultId({ result }: { result?: ToolResult }, { toolUse }: { toolUse: ToolUse }): void {
  if (result && result.toolUseId !== toolUse.toolUseId) {
    throw new InvalidValue('result.toolUseId must be that of the call, event.toolUse.toolUseId');
  }
}

function checkNotRemoved<Changes extends object>(changes: Changes, field: keyof Changes & string): void {
  if (field in changes && changes[field] === undefined) {
    throw new InvalidValue(`${field} can't be removed. Set cancel to withhold it`);
  }
}
