import {
  AfterInvocationEvent,
  AfterModelCallEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  type HookError,
  type InvocationContext,
  type InvocationResult,
  type Message,
  MessageAddedEvent,
  ModelTextEvent,
} from 'hookbus';
import { copy, type Fields } from 'hookbus/internal/values';
import { Approvals } from '../approvals/approvals.js';
import { callerIn } from '../approvals/caller.js';
import { Step } from '../chain/firing.js';
import { NO_HOOKS } from '../chain/roster.js';
import { type EndReason, type Failed, outcomeOf, readEndReason, settleResult } from './ending.js';
import { followUpIn } from './follow-up.js';
import { type ModelCall, ModelStep } from './model-step.js';
import { openInvocation } from './opening.js';
import { checkAnswers, checkPromptAllowed, hooksKeepPauses, visibleToHooks } from './pauses.js';
import type { FollowUp, OwnStart, Settings } from './settings.js';
import { assistantMessage, type InvocationState, outOfOrder, type Refused } from './state.js';
import { type HostTools, ToolAccess } from './tool-access.js';
import { ToolBatch } from './tool-batch.js';
import { NO_RESULT } from './tool-results.js';

const MODEL_EVENTS = [BeforeModelCallEvent, ModelTextEvent, AfterModelCallEvent];

/** Only a host whose own code can also refuse or pause a batch needs these. */
export interface BatchOptions {
  /** The host has refused the whole batch, so no hook is asked and nothing runs. */
  readonly skip?: boolean;
  /** The ids of the calls that had ended before the host's own pause. */
  readonly finished?: readonly string[] | undefined;
}

/**
 * One invocation, from BeforeInvocation to AfterInvocation. A host calls `input` first and `end` last, and between them
 * asks before each model call and each batch of tool calls. Once a hook has failed, every step rejects with that failure.
 */
export class Invocation {
  /** Once `end` has resolved: a prompt that a hook wants sent next. Pass it to `begin` as `follows`, and input its `message`. */
  followUp: FollowUp | undefined;

  readonly #startedAt = performance.now();
  #step: Step | undefined;
  #inputPassed = false;
  #heldInput: readonly Message[] = [];
  #modelStep: ModelStep | undefined;
  /** The attempts at the model's next reply. */
  #attempts = 0;
  #batch: ToolBatch | undefined;
  #ended: Promise<InvocationResult> | undefined;

  /** @internal `sender` describes whoever sent the prompt, or the answers. Rejects if the hooks can't be opened. */
  static async begin(settings: Settings, sender: InvocationContext, start: OwnStart): Promise<Invocation> {
    return new Invocation(await openInvocation(settings, sender, start), sender);
  }

  private constructor(
    private readonly state: InvocationState,
    private readonly sender: InvocationContext,
  ) {}

  /** What hooks and tools are told. After a pause it is that of the caller who started the run, never the approver's. */
  get context(): InvocationContext {
    return this.state.chain.context;
  }

  /** A copy of what the caller and the hooks have put in `invocationState` so far, for a tool to read. */
  get invocationState(): Fields {
    return copy(this.state.chain.invocationState);
  }

  /** Set once there is nothing left to do but `end`: at the last reply, a refusal, a pause or a hook's `endTurn`. */
  get result(): InvocationResult | undefined {
    return this.state.result;
  }

  /** Whether the conversation ends in calls, so that the next step is `tools`. */
  get wantsTools(): boolean {
    return this.state.conversation.history.at(-1)?.content.some((block) => block.toolUse) ?? false;
  }

  get refusal(): Refused | undefined {
    return this.state.refusal;
  }

  get failure(): HookError | undefined {
    return this.state.chain.failure;
  }

  /** Why nothing new may start, if there is a reason: a hook's failure, a refusal or an abort. */
  get stopped(): 'cancelled' | 'hook_failed' | undefined {
    return this.state.stopped;
  }

  /** @internal Whether any hook would hear of a model step. */
  get hasModelHooks(): boolean {
    return MODEL_EVENTS.some(({ name }) => this.state.chain.hooksOn(name) !== NO_HOOKS);
  }

  /** @internal Whether a callback or a guard has a say on this event, for a call that has had these names. */
  isJudged(event: string, toolNames?: readonly string[]): boolean {
    const { callback, guard } = this.state.chain.hooksOn(event, toolNames);
    return [...callback, ...guard].some(({ spec }) => !spec.shadow);
  }

  /** Fires BeforeInvocation, and adds the input that passes to the conversation. A resume has no messages to give. */
  input(given: readonly Message[] = []): Promise<{ type: 'proceed'; messages: Message[] } | Refused> {
    return this.state.takeStep('input()', () => this.#input(given));
  }

  async #input(given: readonly Message[]): ReturnType<Invocation['input']> {
    const { state } = this;
    const { conversation, settings } = state;
    const { answers, parent } = state.start;
    if (this.#step || state.ending) throw outOfOrder('input()', 'it comes first, and only once');
    const messages = settings.checks?.readInput(given) ?? [...given];
    // A sub-agent's pause and caller come from its parent, and from no hook.
    const pending = parent ? undefined : visibleToHooks(conversation.pending);
    this.#step = new Step([], this.context.invocationId);
    const { fields, writers, cancellation } = await state.chain.fire(
      BeforeInvocationEvent,
      { messages, history: conversation.history, pending },
      { step: this.#step, resuming: answers !== undefined && !parent && hooksKeepPauses(settings) },
    );
    conversation.history = fields.history;
    if (!this.wantsTools) conversation.pending = undefined;
    else if (writers.pending) conversation.pending = fields.pending;
    state.throwIfFailedOrAborted();
    if (cancellation) return state.refuse(cancellation);

    if (answers) {
      checkAnswers(conversation.pending, answers);
      this.#heldInput = fields.messages;
    } else {
      checkPromptAllowed(conversation.pending, settings);
      await state.closeOpenCalls(conversation.pending ? NO_RESULT.declined : NO_RESULT.unknown);
      for (const message of fields.messages) await state.addMessage(message);
    }
    this.#inputPassed = true;
    return { type: 'proceed', messages: fields.messages };
  }

  /** Fires BeforeModelCall. When the step's verdict is `retry`, call this again. */
  model(given: ModelCall): Promise<ModelStep | Refused> {
    const { state } = this;
    return state.takeStep('model()', async () => {
      state.throwIfFailedOrAborted();
      if (state.refusal) return state.refusal;
      this.#checkReady('model()', { wantsTools: false });
      const call = state.settings.checks?.readModelCall(given) ?? given;
      const step = await ModelStep.begin(state, call, call.attempt ?? ++this.#attempts);
      if (step.type === 'proceed') this.#modelStep = step;
      return step;
    });
  }

  /** Judges all the calls in the last message, before any of them starts. */
  tools(tools: HostTools, options: BatchOptions = {}): Promise<ToolBatch> {
    return this.state.takeStep('tools()', () => this.#tools(tools, options));
  }

  async #tools(tools: HostTools, { skip, finished }: BatchOptions): Promise<ToolBatch> {
    const { state } = this;
    const { conversation, start } = state;
    // A later failure or abort is thrown when the batch ends, so that each call gets a result first.
    if (!this.#inputPassed || state.result || !this.wantsTools) state.throwIfFailedOrAborted();
    this.#checkReady('tools()', { wantsTools: true });

    const { pending } = conversation;
    conversation.pending = undefined;
    const { answers: values = {}, approver = callerIn(this.sender), tooLate } = start;
    const approvals = new Approvals(this.context, pending && { pending, values, approver, tooLate });
    const access = new ToolAccess(tools, pending ?? state.offer);
    const message = conversation.history.at(-1) as Message;
    const batch = new ToolBatch(state, message, approvals, access, this.#heldInput, {
      ...pending?.delegation,
      lost: finished,
    });
    this.#batch = batch;
    this.#heldInput = [];
    this.#attempts = 0;
    if (!skip && !state.stopped) await batch.judge();
    return batch;
  }

  /** Adds a message that no step has made, such as the tool calls that a host without a model is asked to run. */
  message(given: Message): Promise<void> {
    const { state } = this;
    return state.takeStep('message()', async () => {
      state.throwIfFailedOrAborted();
      this.#checkReady('message()', { wantsTools: false });
      await state.addMessage(state.settings.checks?.readMessage(given) ?? given);
    });
  }

  /**
   * Reports a message that the host has put in the history itself. It is taken out again if a hook fails on it, or
   * has failed before. Give `stopReason` if it is the model's reply.
   */
  async messageAdded(message: Message, stopReason?: string): Promise<void> {
    const { chain, conversation } = this.state;
    const { history } = conversation;
    const added = chain.failure ? undefined : await chain.fire(MessageAddedEvent, { message, history });
    if (!added || added.failure) {
      conversation.history = history.filter((other) => other !== message);
      throw chain.failure;
    }
    conversation.history = added.fields.history;
    if (stopReason) await this.state.finishUnlessCalling(message, stopReason);
  }

  /** Pauses the conversation for a reason of the host's own, or for the questions of the open batch. */
  async pause(): Promise<void> {
    const { state } = this;
    if (this.#batch && !this.#batch.ended) return this.#batch.pause();
    const { offeredTools = [], unreadableInputs } = state.offer;
    state.conversation.pending ??= { ...new Approvals(this.context).stored([]), offeredTools, unreadableInputs };
    state.finish(assistantMessage(''), 'interrupt', { interrupts: state.conversation.pending.interrupts });
  }

  /**
   * Closes whatever is still open, fires AfterInvocation and lets the hooks go. It rejects with the given error, or else
   * with a hook's failure, even one that the host has swallowed. Always call it.
   */
  end(ending?: EndReason): Promise<InvocationResult> {
    this.#ended ??= this.#end(ending);
    return this.#ended;
  }

  async #end(given: EndReason | undefined): Promise<InvocationResult> {
    const { state } = this;
    const { chain, conversation } = state;
    const reason = readEndReason(given);
    let failed: Failed | undefined;
    let followUp: FollowUp | undefined;
    state.ending = true;
    try {
      await this.#closeOpenSteps(reason.failed);
      failed = settleResult(state, reason);
      const outcome = outcomeOf(state, failed);
      const report = failed ? { outcome, error: state.describeError(failed.error) } : { outcome, result: state.result };
      const fields = {
        ...report,
        durationMs: performance.now() - this.#startedAt,
        followUps: state.start.follows?.number ?? 0,
        history: conversation.history,
        pending: visibleToHooks(conversation.pending),
      };
      // A follow-up must not undo a refusal, decline a pause or hide an error.
      const locked = outcome === 'ok' ? undefined : ['resume'];
      const after = this.#step && (await chain.fire(AfterInvocationEvent, fields, { step: this.#step, locked }));
      if (after?.writers.resume) followUp = followUpIn(after, state);
    } finally {
      await chain.close();
    }
    if (failed) throw failed.error;
    if (chain.failure) throw chain.failure;
    this.followUp = followUp;
    const result = state.result as InvocationResult;
    return state.start.follows ? { ...result, usage: state.usageWithEarlier } : result;
  }

  async #closeOpenSteps(failed: Failed | undefined): Promise<void> {
    const { stepUnderWay, signal } = this.state;
    if (this.state.hasDelegated) await this.state.subAgents.stop();
    if (stepUnderWay) await Promise.allSettled([stepUnderWay]);
    if (this.#modelStep && !this.#modelStep.settled) {
      await this.#modelStep.abandon(signal.reason ?? failed?.error ?? outOfOrder('end()', 'a model step was open'));
    }
    const batch = this.#batch;
    if (batch && !batch.ended) await (batch.verdict === 'paused' ? batch.pause() : batch.complete());
  }

  #checkReady(step: string, { wantsTools }: { wantsTools: boolean }): void {
    if (this.state.result || this.state.ending) throw outOfOrder(step, 'the invocation is over. Call end()');
    if (!this.#inputPassed) throw outOfOrder(step, 'input() has to pass first');
    if (this.#modelStep?.settled === false) throw outOfOrder(step, 'settle the model step first');
    if (this.#batch?.ended === false) throw outOfOrder(step, 'end the batch of tool calls first');
    if (wantsTools === this.wantsTools) return;
    throw outOfOrder(
      step,
      `the last message has ${wantsTools ? 'no calls' : 'calls with no result. Call tools() first'}`,
    );
  }
}
