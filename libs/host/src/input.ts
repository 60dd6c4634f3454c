import type { ContentBlock, Message, Pending } from 'hookbus';
import { checkOpenCalls, checkToolPairs, messageSchema, pendingSchema, toolSpecSchema } from 'hookbus/internal/events';
import {
  anyObject,
  assertFits,
  copy,
  countValues,
  type Fields,
  InvalidValue,
  MAX_EVENT_BYTES,
  sizeOf,
  TooManyValues,
  validatedCopy,
} from 'hookbus/internal/values';
import { z } from 'zod';
import { AgentError } from './errors.js';
import { idSchema } from './host-options.js';

/** Checked copies of what a caller hands the agent. Each throws an `AgentError` that names the fault. */

export const MAX_ATTRIBUTE_BYTES = 64 * 1024;

export type Prompt = string | readonly ContentBlock[];

export interface CallerOptions {
  /** JSON about the caller, such as a tenant or a role. Hooks and tools find it in `context`. */
  readonly attributes?: Readonly<Fields> | undefined;
  /** Who the caller has been proved to be. Hooks and tools find it in `context`. */
  readonly identity?: string | undefined;
  /** JSON that `invocationState` starts as. Hooks read and write it, and tools read it. It isn't stored with a pause. */
  readonly invocationState?: Readonly<Fields> | undefined;
}

export interface InvokeOptions extends CallerOptions {
  /** Stops the invocation, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

export interface ResumeOptions extends InvokeOptions {
  /** JSON about whoever answers. Only the hook that asked gets it, from `event.answeredBy(name)`. */
  readonly attributes?: Readonly<Fields>;
  /** Who has been proved to be answering. The hook that asked finds it among those attributes, as `hookbus.identity`. */
  readonly identity?: string;
  /** Whose stored conversation this is, when someone else answers. The default is `identity`. */
  readonly owner?: string;
}

/** A pause that a host made for a reason of its own has no questions, but its hidden tools must stay hidden. */
export const storedPauseSchema: z.ZodType<Pending> = pendingSchema.extend({
  interrupts: z.array(pendingSchema.shape.interrupts.element),
});

const historySchema = z.array(messageSchema);
// Strict, because with "attributes" misspelt the guards would not know who is calling.
const optionsSchema = z.strictObject({
  attributes: z.unknown().optional(),
  identity: idSchema,
  invocationState: z.unknown().optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

const resumeOptionsSchema = optionsSchema.extend({ owner: idSchema });

export function readPrompt(prompt: Prompt): Message {
  const content = typeof prompt === 'string' ? [{ text: prompt }] : (prompt as ContentBlock[]);
  const message = readMessage({ role: 'user', content }, 'prompt');
  if (message.content.some(({ text }) => text?.trim() !== '')) return message;
  throw new AgentError('invalid_input', "The prompt can't be used: it is empty.");
}

export function readAnswers(answers: unknown): Fields {
  return explaining('answers', () => {
    const byId = validatedCopy(anyObject, answers);
    if (Object.keys(byId).length === 0) throw new InvalidValue('there are none. Pass { [interrupt.id]: answer }');
    return within(MAX_EVENT_BYTES, byId);
  });
}

export function readRunOptions(options: ResumeOptions, resuming: boolean): ResumeOptions & { attributes: Fields } {
  checkArgument('options', resuming ? resumeOptionsSchema : optionsSchema, options);
  const { attributes: given = {}, identity, owner, signal } = options;
  const attributes = explaining('attributes', () => within(MAX_ATTRIBUTE_BYTES, validatedCopy(anyObject, given)));
  return { attributes, identity, owner, signal, invocationState: readInvocationState(options.invocationState) };
}

export function readInvocationState(given: unknown): Fields | undefined {
  if (given === undefined) return undefined;
  return explaining('invocationState', () => within(MAX_EVENT_BYTES, validatedCopy(anyObject, given)));
}

export function readHistory(messages: readonly Message[]): Message[] {
  return explaining("agent's messages", () => {
    const history = validatedCopy(historySchema, messages);
    checkToolPairs(history);
    return history;
  });
}

export function readState(state: Fields): Fields {
  return explaining("agent's conversationState", () => validatedCopy(anyObject, state));
}

export function readInput(given: readonly Message[]): Message[] {
  return explaining('input', () => {
    const messages = validatedCopy(historySchema, given);
    for (const message of messages) countValues(message);
    checkOpenCalls(messages);
    return within(MAX_EVENT_BYTES, messages);
  });
}

export function readMessage(given: Message, what = 'message'): Message {
  return explaining(what, () => {
    const message = validatedCopy(messageSchema, given);
    checkToolPairs([message]);
    return within(MAX_EVENT_BYTES, message);
  });
}

export function readPending(pending: Pending): Pending {
  return explaining("conversation's pause", () => {
    const own = copy(pending);
    assertFits(storedPauseSchema, own);
    return own;
  });
}

const modelCallSchema = z.strictObject({
  modelId: z.string(),
  contextWindow: z.int().optional(),
  attempt: z.int().optional(),
  messages: z.array(messageSchema).optional(),
  toolSpecs: z.array(toolSpecSchema).optional(),
  systemPrompt: z.string().optional(),
});

/** Strict, because guards would judge a call without the prompt or the tools that were given under another name. */
export function readModelCall<Call>(call: Call): Call {
  return explaining('model call', () => validatedCopy(modelCallSchema, call) as Call);
}

export function checkArgument(what: string, schema: z.ZodType, value: unknown): void {
  explaining(what, () => assertFits(schema, value));
}

function within<T>(limit: number, value: T): T {
  const size = sizeOf(value);
  if (size > limit) throw new InvalidValue(`${size} bytes is more than the limit of ${limit}`);
  return value;
}

function explaining<T>(what: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    const code = error instanceof TooManyValues ? 'too_large' : 'invalid_input';
    throw new AgentError(code, `The ${what} can't be used: ${error.message}.`);
  }
}
