import * as strands from '@strands-agents/sdk';
import { HookError } from 'hookbus';
import type { EndReason, ToolStep } from 'hookbus/host';
import { signRefusal } from './cancelled-by.js';
import { assistantMessage, replaceContent, toStrandsMessage } from './content.js';
import { type CallModel, callModel } from './model-call.js';
import { fromStrandsStopReason } from './model-terms.js';
import { finishedCalls, forgetAnswers, storePending } from './pause.js';
import { type Run, throwIfFailed, unlessStopped } from './run.js';
import { StrandsBatch } from './tool-batch.js';
import { STRUCTURED_OUTPUT_TOOL, StrandsTools } from './tool-schema.js';
import { withdrawMessage } from './transcript.js';

const STOPPED = {
  name: 'Error',
  code: 'stopped',
  message: 'Strands ended the invocation early: at a limit or a checkpoint, or because one of its own hooks threw.',
};

/** Follows Strands' loop through one invocation, and takes each of the engine's steps at the place where it belongs. */
export class Follower {
  /** The calls that Strands is working on, until it has appended their results. */
  batch: StrandsBatch | undefined;
  interrupted = false;

  /** Strands' AfterInvocation has neither the result nor the error, so these are noted on the way. */
  #ending: EndReason | undefined;
  /** Strands' latest After event. Its other hooks may write to it after the plugin has had its turn. */
  #lastStep: strands.AfterModelCallEvent | strands.AfterToolsEvent | undefined;

  constructor(readonly run: Run) {}

  /** None of Strands' other listeners has heard of the prompt yet. They get it as the hooks left it. */
  async input(prompt?: strands.Message): Promise<void> {
    const { run } = this;
    const given = prompt ? [run.transcript.offer(prompt)] : [];
    const passed = await unlessStopped(run, run.invocation.input(given));
    throwIfFailed(run);
    const [judged] = passed?.type === 'proceed' ? passed.messages : [];
    if (prompt && judged !== given[0]) replaceContent(prompt, judged ? toStrandsMessage(judged).content : []);
  }

  /** Strands has appended a message that is not the prompt. */
  async messageAdded(message: strands.Message): Promise<void> {
    const { agent, invocation, transcript, signal } = this.run;
    if (this.batch?.judged.ended) {
      // Strands appends the calls and then the results. What the hooks left takes the place of both.
      withdrawMessage(agent, message);
      if (message.role === 'assistant') return;
      transcript.catchUp();
      this.batch = undefined;
      return;
    }
    const stopReason = this.#stopReasonAt(message);
    // Once Strands has its last message, it ignores an abort, and its caller gets that message.
    const aborted = signal.aborted && [undefined, 'cancelled', 'tool_use'].includes(stopReason);
    if (aborted || invocation.failure || invocation.result) {
      // Strands closes every turn with a message, even one that the engine has ended already.
      withdrawMessage(agent, message);
      const { refusal } = invocation;
      if (refusal) replaceContent(signRefusal(message, refusal.by), [new strands.TextBlock(refusal.reason)]);
    } else await unlessStopped(this.run, invocation.messageAdded(transcript.view(message), stopReason));
    throwIfFailed(this.run);
  }

  /** Why Strands ends its turn with this message, if it does. */
  #stopReasonAt(message: strands.Message): string | undefined {
    const step = this.#lastStep;
    if (step instanceof strands.AfterToolsEvent) return step.endTurn ? 'end_turn' : undefined;
    return step?.stopData?.message === message ? fromStrandsStopReason(step.stopData.stopReason) : undefined;
  }

  async *callModel(call: strands.InvokeModelContext, next: CallModel): ReturnType<CallModel> {
    const { run } = this;
    // After a throw or an abandoned stream in a batch, Strands drops the results and goes on with nobody listening.
    if (this.batch) run.abandon();
    const reply = yield* callModel(run, call, next);
    throwIfFailed(run);
    const { refusal } = run.invocation;
    return {
      result: refusal ? { ...reply, message: signRefusal(assistantMessage(refusal.reason), refusal.by) } : reply,
    };
  }

  /** Strands makes the retries, so that each starts from the history as hooks left it. */
  afterModelCall(event: strands.AfterModelCallEvent): void {
    const { invocation, agent } = this.run;
    if (invocation.stopped) event.retry = false;
    else if (this.run.wantsRetry) event.retry = true;
    this.run.wantsRetry = false;
    this.#lastStep = event;
    this.#ending = event.error && !event.retry ? { error: event.error } : undefined;
    // Otherwise Strands would go on to insist on its structured output.
    if (invocation.refusal) agent.cancel();
  }

  async beforeTools(event: strands.BeforeToolsEvent): Promise<void> {
    const { invocation, transcript, agent } = this.run;
    const finished = finishedCalls(agent);
    // Only a cancel keeps Strands' pause as it was.
    if (finished && invocation.stopped) return agent.cancel();
    if (!finished) {
      transcript.ahead = [event.message];
      await invocation.messageAdded(transcript.view(event.message));
    }
    replaceContent(event.message, (transcript.ahead[0] ?? event.message).content);
    transcript.ahead = [event.message];
    const asked = transcript.pending?.interrupts ?? [];
    const tools = new StrandsTools(agent);
    const judged = await invocation.tools(tools, { skip: Boolean(event.cancel), finished });
    this.batch = new StrandsBatch(this.run, tools, judged);
    this.batch.tellStrands(event, asked);
  }

  async afterTools(event: strands.AfterToolsEvent): Promise<void> {
    const { batch, run } = this;
    if (!batch?.complete || batch.judged.ended) return;
    const [calling] = run.transcript.ahead;
    await batch.end(event.message);
    this.#lastStep = event;

    // The engine has no result if an abort or a failure came before the hook's endTurn.
    const endTurn = run.invocation.result && batch.judged.endTurn;
    if (endTurn) event.endTurn = endTurn;
    if (calling && batch.judged.steps.some(isStructuredOutput)) {
      this.#ending = { message: run.transcript.view(calling), stopReason: 'tool_use' };
    }
  }

  /** Closes whatever Strands left open. Returns the failure that the caller has yet to get, if there is one. */
  async end(): Promise<Error | undefined> {
    const { run } = this;
    const { invocation, span, signal } = run;
    const batch = this.batch?.judged;
    if (this.interrupted || batch?.verdict === 'paused') await invocation.pause();
    else if (batch && !batch.ended) {
      run.abandon();
      await unlessStopped(run, batch.end());
    }
    this.#storeConversation();

    const explained = invocation.result ?? invocation.failure ?? signal.aborted;
    const ending = this.#ending ?? (explained ? undefined : { error: STOPPED });
    await invocation.end(ending).then(span.end, span.fail);
    // A hook's failure must not hide the model's error, which Strands is about to throw.
    const modelFailed = this.#ending && 'error' in this.#ending && !(this.#ending.error instanceof HookError);
    return modelFailed ? undefined : invocation.failure;
  }

  /** While Strands holds a paused batch, that batch stays out of its messages. */
  #storeConversation(): void {
    const { agent, transcript } = this.run;
    if (finishedCalls(agent)) {
      transcript.ahead.splice(1);
      if (this.batch) transcript.pending = this.batch.judged.toPending();
      forgetAnswers(agent);
    } else transcript.catchUp();
    storePending(agent, transcript.pending);
  }
}

/** Strands ends its turn after a batch in which the model has given its structured output. */
function isStructuredOutput({ requested, result }: ToolStep): boolean {
  return requested.name === STRUCTURED_OUTPUT_TOOL && result.status === 'success';
}
