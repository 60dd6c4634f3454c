import {
  AfterModelCallEvent,
  BeforeModelCallEvent,
  type Message,
  type StepOutcome,
  type ToolSpec,
  textOf,
  toolUsesOf,
  type Usage,
} from 'hookbus';
import { untilAborted } from 'hookbus/internal/async';
import { isSet } from 'hookbus/internal/contract';
import { checkReply, copyMessage, messageSchema, usageSchema } from 'hookbus/internal/events';
import { copy, estimateTokens, InvalidValue, validatedCopy } from 'hookbus/internal/values';
import { z } from 'zod';
import { Step } from '../chain/firing.js';
import { ReplyStream } from './reply-stream.js';
import { type InvocationState, outOfOrder, type Refused } from './state.js';

/** What a model is sent. */
export interface ModelInput {
  readonly messages: Message[];
  readonly toolSpecs: ToolSpec[];
  readonly systemPrompt?: string | undefined;
}

/** A model call that a host wants to make. `messages` defaults to the conversation's history. */
export interface ModelCall extends Partial<ModelInput> {
  readonly modelId: string;
  readonly contextWindow?: number | undefined;
  /** The engine counts the attempts. Only a host that also retries for reasons of its own needs to give this. */
  readonly attempt?: number;
}

export interface ModelReply {
  readonly message: Message;
  readonly stopReason: string;
  readonly usage?: Usage | undefined;
  /** By `toolUseId`, why the model's input for that call could not be read. Such a call never runs. */
  readonly unreadableInputs?: Readonly<Record<string, string>>;
}

export type ModelOutcome = { readonly reply: ModelReply } | { readonly error: unknown };

export type ModelVerdict =
  | { readonly type: 'use'; readonly message: Message; readonly stopReason: string }
  | { readonly type: 'retry' }
  | Refused;

/** One attempt at a model call, which BeforeModelCall has allowed. Call either `run` or `settle`, once. */
export class ModelStep {
  readonly type = 'proceed';
  /** Whether the caller may see what the model streams, before the reply has been judged. */
  readonly streamsLive: boolean;
  settled = false;

  readonly #stream: ReplyStream;
  #started = false;

  /** @internal */
  static async begin(state: InvocationState, call: ModelCall, attempt: number): Promise<ModelStep | Refused> {
    const { history } = state.conversation;
    const { modelId, contextWindow, messages = history, toolSpecs = [], systemPrompt } = call;
    const projectedInputTokens = estimateTokens({ messages, toolSpecs, systemPrompt });
    const step = new Step();
    const { fields, cancellation } = await state.chain.fire(
      BeforeModelCallEvent,
      { messages, toolSpecs, systemPrompt, modelId, contextWindow, projectedInputTokens, history },
      { step },
    );
    const modelStep = new ModelStep(state, step, fields, attempt);
    const outcome = state.stopped ?? (cancellation && 'cancelled');
    if (!outcome) return modelStep;

    await modelStep.#fireAfter(outcome);
    state.throwIfFailedOrAborted();
    if (!cancellation) throw outOfOrder('end()', 'model() was still at work');
    return state.refuse(cancellation);
  }

  private constructor(
    private readonly state: InvocationState,
    private readonly step: Step,
    private readonly request: ModelInput,
    readonly attempt: number,
  ) {
    this.streamsLive = !state.chain.holdsStream('AfterModelCall', step);
    this.#stream = new ReplyStream(state.start.onProgress, this.streamsLive);
  }

  /** The request as the hooks left it. Our own hosts never edit it, so only they are spared a copy. */
  get input(): ModelInput {
    return this.state.settings.checks ? copyOf(this.request) : this.request;
  }

  /** Takes the next piece of the model's text. It goes to `onProgress` as soon as the hooks allow. */
  readonly text = (piece: string): void => this.#stream.write(piece);

  /** Calls the model with a copy of the request, and settles. An abort ends it even if the model ignores the signal. */
  run(
    generate: (input: ModelInput) => Promise<ModelReply>,
    trace = (work: () => Promise<ModelReply>) => work(),
  ): Promise<ModelVerdict> {
    const work = async () => {
      // The host may have taken its time since the step was allowed.
      this.state.throwIfFailedOrAborted();
      return readReply(await untilAborted(this.state.signal, generate(copyOf(this.request))));
    };
    return this.#settle(async () => ({ reply: await trace(work) }), true);
  }

  /**
   * Fires AfterModelCall, and adds the reply that passes to the conversation. It rejects with the model's error unless a
   * hook answers that. With `append: false` the host adds the reply itself, and then reports it with `messageAdded`.
   */
  settle(outcome: ModelOutcome, { append = true } = {}): Promise<ModelVerdict> {
    const { reply, error } = outcome as { reply: ModelReply; error?: unknown };
    return this.#settle(async () => (error === undefined || reply ? { reply: readReply(reply) } : { error }), append);
  }

  /** @internal Closes a step that the host has left. */
  async abandon(error: unknown): Promise<void> {
    await this.#fireAfter('error', { error });
    this.#stream.finish();
  }

  async #settle(getReply: () => Promise<ModelOutcome>, append: boolean): Promise<ModelVerdict> {
    if (this.#started || this.settled) throw endedAlready();
    this.#started = true;
    const outcome = await getReply().catch((error: unknown) => ({ error }));
    // The host may have ended the invocation while the model was at work.
    if (this.settled) throw endedAlready();
    return this.state.takeStep('run() or settle()', () => this.#conclude(outcome, append));
  }

  async #conclude(outcome: ModelOutcome, append: boolean): Promise<ModelVerdict> {
    const { state } = this;
    let verdict: ModelVerdict;
    let passedText: string | undefined;
    try {
      verdict = await this.#judge(outcome);
      if (verdict.type !== 'use') return verdict;
      if (append) await state.addMessage(verdict.message);
      passedText = textOf(verdict.message);
    } finally {
      this.#stream.finish(passedText);
    }
    if (append) await state.finishUnlessCalling(verdict.message, verdict.stopReason);
    return verdict;
  }

  async #judge(outcome: ModelOutcome): Promise<ModelVerdict> {
    const { state } = this;
    const after = await this.#fireAfter('reply' in outcome ? 'ok' : 'error', outcome);
    // A hook that fails while it looks at the model's error must not hide that error.
    if ('error' in outcome && after.failure) throw outcome.error;
    state.throwIfFailedOrAborted();
    if (after.cancellation) return state.refuse(after.cancellation);
    if (isSet(after.fields.retry)) {
      this.#stream.finish();
      await state.waitToRetry(AfterModelCallEvent.name, after);
      state.throwIfFailedOrAborted();
      return { type: 'retry' };
    }
    if (after.fields.stopResponse) return { type: 'use', ...after.fields.stopResponse };
    throw (outcome as { error: unknown }).error;
  }

  /** `given` is missing if the model was never called. No hook can then answer in its place. */
  async #fireAfter(outcome: StepOutcome, given?: ModelOutcome) {
    const { state, step, attempt } = this;
    this.settled = true;
    const reply = given && 'reply' in given ? given.reply : undefined;
    if (reply?.usage) addUsage(state.usage, reply.usage);
    const offeredTools = this.request.toolSpecs.map(({ name }) => name);
    state.offer = { offeredTools, unreadableInputs: reply?.unreadableInputs ?? {} };
    const after = await state.chain.fire(
      AfterModelCallEvent,
      {
        outcome,
        attempt,
        error: given && 'error' in given ? state.describeError(given.error) : undefined,
        usage: reply?.usage,
        stopResponse: reply && { message: reply.message, stopReason: reply.stopReason },
        history: state.conversation.history,
      },
      { step, locked: given ? undefined : ['stopResponse', 'retry'] },
    );
    state.conversation.history = after.fields.history;
    return after;
  }
}

function endedAlready(): Error {
  return outOfOrder('run() or settle()', 'this model step has ended already');
}

function copyOf({ messages, toolSpecs, systemPrompt }: ModelInput): ModelInput {
  return { messages: messages.map(copyMessage), toolSpecs: copy(toolSpecs), systemPrompt };
}

const replySchema = z.object({
  message: messageSchema,
  stopReason: z.string(),
  usage: usageSchema.optional(),
  unreadableInputs: z.record(z.string(), z.string()).optional(),
});

/** A checked copy of a model's reply. Throws a `TypeError`. */
export function readReply(given: ModelReply): ModelReply {
  try {
    const reply = validatedCopy(replySchema, given);
    checkReply(reply.message);
    // Some models say end_turn beside tool calls.
    const wantsTools = reply.stopReason === 'end_turn' && toolUsesOf(reply.message).length > 0;
    return wantsTools ? { ...reply, stopReason: 'tool_use' } : reply;
  } catch (error) {
    throw error instanceof InvalidValue ? new TypeError(`The model's reply can't be used: ${error.message}.`) : error;
  }
}

function addUsage(total: Usage, usage: Usage): void {
  for (const kind of Object.keys(usage) as (keyof Usage)[]) total[kind] = (total[kind] ?? 0) + (usage[kind] ?? 0);
}
