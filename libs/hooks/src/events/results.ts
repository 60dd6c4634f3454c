import { z } from 'zod';
import { anyObject, anyValue } from '../data/schema.js';
import { type Message, messageSchema, toolResultSchema, toolUseSchema } from './messages.js';

/** The plain data in which events tell how a step ended. */

export const outcomeSchema = z.enum(['ok', 'error', 'cancelled', 'mocked', 'interrupted', 'hook_failed']);

export const errorInfoSchema = z.strictObject({ name: z.string(), message: z.string(), code: z.string().optional() });

export const usageSchema = z.strictObject({
  inputTokens: z.number(),
  outputTokens: z.number(),
  cacheReadInputTokens: z.number().optional(),
  cacheWriteInputTokens: z.number().optional(),
});

const hookRefSchema = z.strictObject({ service: z.string(), hook: z.string() });

/** Ten years, which keeps every expiry a valid date. */
const MAX_EXPIRY_MS = 10 * 366 * 24 * 3_600_000;

const questionShape = { name: z.string().min(1), reason: anyValue.optional() };

export const interruptRequestSchema = z.strictObject({
  ...questionShape,
  /** How long the question can be answered. After that it counts as declined. The default is no limit. */
  expiresInMs: z.number().positive().max(MAX_EXPIRY_MS).optional(),
});

const interruptSchema = z.strictObject({
  ...questionShape,
  /** When the question stops being answerable, in milliseconds since 1970. */
  expiresAt: z.number().optional(),
  ...hookRefSchema.shape,
  id: z.string(),
  /** The call in question. A question about a whole batch has none. */
  toolUseId: z.string().optional(),
  /** That call as the hook saw it, if callbacks or the tool's schema have changed what the model asked for. */
  toolUse: toolUseSchema.optional(),
  /** A digest of the hook, the call and its exact input. An answer holds only while it matches. */
  fingerprint: z.string(),
  /** Set if the question is about a sub-agent's calls, which the caller's conversation doesn't show. */
  subAgent: z.strictObject({ name: z.string(), toolUses: z.array(toolUseSchema) }).optional(),
});

const callerSchema = z.strictObject({ attributes: anyObject, identity: z.string().optional() });

const answerSchema = z.strictObject({
  name: z.string(),
  fingerprint: z.string(),
  value: anyValue,
  /** The attributes and identity of whoever answered. */
  ...callerSchema.shape,
  /** Who asked, and about which call. An answer that 0.1.0 stored has none of these. */
  ...hookRefSchema.partial().shape,
  toolUseId: z.string().optional(),
});

const refusalSchema = z.strictObject({
  ...hookRefSchema.shape,
  toolUseId: z.string().optional(),
  reason: z.string().optional(),
});

const filledInputSchema = z.strictObject({
  toolUseId: z.string(),
  /** Of the tool's name and the input that its schema was given. */
  digest: z.string(),
  input: anyObject,
});

const finishedCallSchema = z.strictObject({
  result: toolResultSchema,
  cancelledBy: hookRefSchema.optional(),
  /** Every name that the call has had, for the hooks on AfterTools. */
  toolNames: z.array(z.string()),
});

/** A call that waits in a sub-agent, with that agent's whole conversation. */
export interface PausedCall {
  toolUseId: string;
  /** The tool that the call ran, and the agent behind it. No other may go on with this conversation. */
  tool: string;
  agent: string;
  sessionId: string;
  history: Message[];
  pending: Pending;
}

const pausedCallSchema: z.ZodType<PausedCall> = z.strictObject({
  toolUseId: z.string(),
  tool: z.string(),
  agent: z.string(),
  sessionId: z.string(),
  history: z.array(messageSchema),
  pending: z.lazy(() => pendingSchema),
});

/** A pause that 0.1.0 stored has no `caller`, `refusals` or `inputs`. */
export const pendingSchema = z.strictObject({
  interrupts: z.array(interruptSchema).min(1),
  /** What was answered at earlier pauses of the same batch. */
  answers: z.array(answerSchema),
  /** Who started the run. It goes on as theirs. */
  caller: callerSchema.optional(),
  /** The calls of the batch that have been vetoed, and stay so. */
  refusals: z.array(refusalSchema).optional(),
  /** The inputs that tools' schemas have changed, so that a default is filled only once. */
  inputs: z.array(filledInputSchema).optional(),
  /** The tools that the model was shown. Any other stays hidden after the pause. */
  offeredTools: z.array(z.string()),
  /** By `toolUseId`, why the model's input for that call could not be read. */
  unreadableInputs: z.record(z.string(), z.string()),
  /** Once a sub-agent has paused, the batch is part done: these calls have ended, and those wait in their sub-agents. */
  delegation: z.strictObject({ finished: z.array(finishedCallSchema), paused: z.array(pausedCallSchema) }).optional(),
});

export const resultSchema = z.strictObject({
  text: z.string(),
  message: messageSchema,
  /** The model's own reason, such as `end_turn` or `max_tokens`, or else `cancelled` or `interrupt`. */
  stopReason: z.string(),
  cancelledBy: hookRefSchema.optional(),
  interrupts: z.array(interruptSchema),
  usage: usageSchema,
});

export type StepOutcome = z.infer<typeof outcomeSchema>;
export type ErrorInfo = z.infer<typeof errorInfoSchema>;
export type Usage = z.infer<typeof usageSchema>;
export type HookRef = z.infer<typeof hookRefSchema>;
export type InterruptRequest = z.infer<typeof interruptRequestSchema>;
export type Interrupt = z.infer<typeof interruptSchema>;
export type Caller = z.infer<typeof callerSchema>;
export type Refusal = z.infer<typeof refusalSchema>;
export type FilledInput = z.infer<typeof filledInputSchema>;
export type Answer = z.infer<typeof answerSchema>;
export type FinishedCall = z.infer<typeof finishedCallSchema>;
export type Pending = z.infer<typeof pendingSchema>;
export type InvocationResult = z.infer<typeof resultSchema>;

/** Whatever was thrown, as plain data. */
export function toErrorInfo(error: unknown): ErrorInfo {
  if (typeof error !== 'object' || error === null) return { name: 'Error', message: String(error) };
  const { name, message, code } = error as Record<string, unknown>;
  return {
    name: typeof name === 'string' ? name : 'Error',
    message: typeof message === 'string' ? message : 'an object with no message was thrown',
    ...(typeof code === 'string' && { code }),
  };
}

export function addUsage(total: Usage, usage: Usage): void {
  for (const kind of Object.keys(usage) as (keyof Usage)[]) total[kind] = (total[kind] ?? 0) + (usage[kind] ?? 0);
}
