import {
  AfterModelCallEvent,
  BeforeModelCallEvent,
  type Message,
  ModelTextEvent,
  type StepOutcome,
  type ToolSpec,
  type Usage,
} from 'hookbus';
import { untilAborted } from 'hookbus/internal/async';
import { isSet } from 'hookbus/internal/contract';
import { copyMessage, usageSchema } from 'hookbus/internal/events';
import { copy, estimateTokens } from 'hookbus/internal/values';
import { Step, type TextVerdicts } from '../chain/firing.js';
import { NO_HOOKS } from '../chain/roster.js';
import { type ModelReply, readReply } from './model-reply.js';
import { ReplyStream } from './reply-stream.js';
import { ReplyText } from './reply-text.js';
import { type InvocationState, outOfOrder, type Refused } from './state.js';
import { textBlocksOf } from './text-blocks.js';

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

export type ModelOutcome = { readonly reply: ModelReply } | { readonly error: unknown };

export type ModelVerdict =
  | { readonly type: 'use'; readonly message: Message; readonly stopReason: string }
  | { readonly type: 'retry' }
  | Refused;

/** What AfterModelCall says about an attempt. */
interface Report {
  readonly outcome: StepOutcome;
  readonly durationMs: number;
  readonly reply?: ModelReply;
  readonly error?: unknown;
  readonly usage?: Usage | undefined;
  readonly verdicts?: TextVerdicts | undefined;
}

/** One attempt at a model call, which BeforeModelCall has allowed. Call either `run` or `settle`, once. */
export class ModelStep {
  readonly type = 'proceed';
  /** Whether no hook judges the text first, so that the caller may see it just as the model streams it. */
  readonly streamsLive: boolean;
  /** Give this to the model. It aborts with the invocation, and when a hook stops the reply. */
  readonly signal: AbortSignal;
  settled = false;

  readonly #stream: ReplyStream;
  readonly #hooked: ReplyText | undefined;
  readonly #allowedAt = performance.now();
  /** All that the model has written so far. */
  #streamed = '';
  #started = false;

  /** @internal */
  static async begin(state: InvocationState, call: ModelCall, attempt: number): Promise<ModelStep | Refused> {
    const { history } = state.conversation;
    const { modelId, contextWindow, messages = history, toolSpecs = [], systemPrompt } = call;
    const projectedInputTokens = estimateTokens({ messages, toolSpecs, systemPrompt });
    const step = new Step();
    const { fields, cancellation } = await state.chain.fire(
      BeforeModelCallEvent,
      // Without the empty text, a hook that appends to a missing prompt would send the word "undefined".
      { messages, toolSpecs, systemPrompt: systemPrompt ?? '', modelId, contextWindow, projectedInputTokens, history },
      { step },
    );
    const modelStep = new ModelStep(
      state,
      step,
      { ...fields, systemPrompt: promptToSend(fields.systemPrompt, systemPrompt) },
      attempt,
    );
    const outcome = state.stopped ?? (cancellation && 'cancelled');
    if (!outcome) return modelStep;

    await modelStep.#fireAfter({ outcome, durationMs: 0 });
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
    const { onProgress } = state.start;
    const held = state.chain.holdsStream('AfterModelCall', step);
    this.#stream = new ReplyStream(onProgress, !held);
    if (state.chain.hooksOn(ModelTextEvent.name) !== NO_HOOKS) {
      this.#hooked = new ReplyText(state, step, onProgress && !held ? (text) => this.#stream.write(text) : undefined);
    }
    this.streamsLive = !held && !this.#hooked;
    this.signal = this.#hooked?.signal ?? state.signal;
  }

  /** The request as the hooks left it. Our own hosts never edit it, so only they are spared a copy. */
  get input(): ModelInput {
    return this.state.settings.checks ? copyOf(this.request) : this.request;
  }

  /** Takes the next piece of the model's text. It goes to `onProgress` as soon as the hooks allow. */
  readonly text = (piece: string): void => {
    this.#streamed += piece;
    (this.#hooked ?? this.#stream).write(piece);
  };

  /** Takes output that is not the reply's text, such as reasoning or a call's input, so that it counts if the reply is cut short. */
  readonly otherOutput = (piece: string): void => {
    this.#streamed += piece;
  };

  /** Says that a block of text has ended, so that hooks can let its last words go. A reply's end says so too. */
  readonly endText = (): void => this.#hooked?.endBlock();

  /** Calls the model with a copy of the request, and settles. An abort ends it even if the model ignores the signal. */
  run(
    generate: (input: ModelInput) => Promise<ModelReply>,
    trace = (work: () => Promise<ModelReply>) => work(),
  ): Promise<ModelVerdict> {
    const work = async () => {
      // The host may have taken its time since the step was allowed.
      this.state.throwIfFailedOrAborted();
      return readReply(await untilAborted(this.signal, generate(copyOf(this.request))));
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
    this.settled = true;
    await this.#fireAfter(await this.#report({ error }));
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
      passedText = textBlocksOf(verdict.message).join('');
    } finally {
      this.#stream.finish(passedText);
    }
    if (append) await state.finishUnlessCalling(verdict.message, verdict.stopReason);
    return verdict;
  }

  async #judge(outcome: ModelOutcome): Promise<ModelVerdict> {
    const { state } = this;
    const report = await this.#report(outcome);
    const after = await this.#fireAfter(report);
    // A hook that fails while it looks at the model's error must not hide that error.
    if (report.outcome === 'error' && after.failure) throw report.error;
    state.throwIfFailedOrAborted();
    if (after.cancellation) return state.refuse(after.cancellation);
    if (isSet(after.fields.retry)) {
      this.#stream.finish();
      await state.waitToRetry(AfterModelCallEvent.name, after);
      state.throwIfFailedOrAborted();
      return { type: 'retry' };
    }
    if (after.fields.stopResponse) return { type: 'use', ...after.fields.stopResponse };
    throw report.error;
  }

  /** What came of the call, once the stream hooks have ended. A reply that they didn't pass whole goes no further. */
  async #report(outcome: ModelOutcome): Promise<Report> {
    const durationMs = performance.now() - this.#allowedAt;
    const given = 'reply' in outcome ? outcome.reply : undefined;
    const { verdicts, message } = this.#hooked
      ? await this.#hooked.finish(given?.message)
      : { message: given?.message };
    const known = { durationMs, verdicts, usage: given ? given.usage : this.#usageWithoutReply(outcome) };
    if (verdicts?.failure) return { ...known, outcome: 'hook_failed' };
    if (verdicts?.cancellation) return { ...known, outcome: 'cancelled' };
    if (given && message) return { ...known, outcome: 'ok', reply: { ...given, message } };
    return { ...known, outcome: 'error', error: 'error' in outcome ? outcome.error : this.signal.reason };
  }

  /** A reply that is unusable or cut short is not free. Unless the model's error says what it cost, that is estimated. */
  #usageWithoutReply(outcome: ModelOutcome): Usage | undefined {
    const billed = usageSchema.safeParse((outcome as { error?: { usage?: unknown } }).error?.usage).data;
    if (billed || this.#streamed === '') return billed;
    return { inputTokens: estimateTokens(this.request), outputTokens: estimateTokens({ messages: this.#streamed }) };
  }

  async #fireAfter({ outcome, durationMs, reply, error, usage, verdicts }: Report) {
    const { state, step, attempt } = this;
    this.settled = true;
    if (usage) state.countUsage(usage);
    const offeredTools = this.request.toolSpecs.map(({ name }) => name);
    state.offer = { offeredTools, unreadableInputs: reply?.unreadableInputs ?? {} };
    const after = await state.chain.fire(
      AfterModelCallEvent,
      {
        outcome,
        durationMs,
        attempt,
        error: outcome === 'error' ? state.describeError(error) : undefined,
        usage,
        stopResponse: reply && { message: reply.message, stopReason: reply.stopReason },
        history: state.conversation.history,
      },
      {
        step,
        // No hook can answer in the place of a model that was never called, or whose reply was refused.
        locked: outcome === 'ok' || outcome === 'error' ? undefined : ['stopResponse', 'retry'],
        text: this.#hooked && { verdicts, judgeRewritten: this.#hooked.judgeRewritten },
      },
    );
    state.conversation.history = after.fields.history;
    return after;
  }
}

/** Where the host gave no prompt, the space that a hook put between that and its own text is dropped. */
function promptToSend(written: string | undefined, given: string | undefined): string | undefined {
  return (given ? written : written?.trim()) || undefined;
}

function endedAlready(): Error {
  return outOfOrder('run() or settle()', 'this model step has ended already');
}

function copyOf({ messages, toolSpecs, systemPrompt }: ModelInput): ModelInput {
  return { messages: messages.map(copyMessage), toolSpecs: copy(toolSpecs), systemPrompt };
}
