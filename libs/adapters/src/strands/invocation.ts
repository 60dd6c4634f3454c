import * as strands from '@strands-agents/sdk';
import { BeforeInvocationEvent, type Pending } from 'hookbus';
import { Approvals } from 'hookbus/internal/approvals';
import { Step } from 'hookbus/internal/chain';
import { isSet } from 'hookbus/internal/contract';
import { signRefusal } from './cancelled-by.js';
import { replaceContent, said, toolUseBlocksOf } from './content.js';
import { type Ending, endInvocation, reasonOf } from './ending.js';
import { type CallModel, ModelCall, noReply } from './model-call.js';
import { finishedCalls, forgetAnswers, storePending, takeDeclined } from './pause.js';
import type { Run } from './run.js';
import { ToolBatch } from './tool-batch.js';
import { errorResult, NO_RESULT, resultsMessage } from './tool-results.js';
import { STRUCTURED_OUTPUT_TOOL } from './tool-schema.js';

/** Follows Strands' loop through one invocation, and fires our events at the places where they belong. */
export class Invocation {
  /** The calls that Strands is working on, until it has appended their results. */
  batch: ToolBatch | undefined;

  readonly #step: Step;
  #ending: Ending = {};
  #pending: Pending | undefined;
  #modelCall: ModelCall | undefined;
  #attempt = 0;

  constructor(readonly run: Run) {
    this.#step = new Step([], run.context.invocationId);
  }

  /** None of Strands' other listeners has heard of the prompt yet. They get it as the hooks left it. */
  async beginWithPrompt(prompt: strands.Message): Promise<void> {
    const [judged] = await this.begin([prompt]);
    replaceContent(prompt, judged?.content ?? []);
  }

  /** Strands resumes a pause at its tool calls, with no model call. */
  async beginWithAnswers(calling: strands.Message, pending: Pending | undefined): Promise<void> {
    const { run } = this;
    this.#pending = pending;
    run.offeredTools = this.#pending?.offeredTools;
    run.transcript.ahead = [calling];
    await this.begin([]);
  }

  /** Fires BeforeInvocation, and returns the input that entered the conversation. */
  async begin(input: strands.Message[]): Promise<strands.Message[]> {
    const { run } = this;
    const { transcript } = run;
    const history = transcript.read();
    const { fields, cancellation } = await run.fire(
      BeforeInvocationEvent,
      { messages: input.map(transcript.view), history, pending: this.#ownPending },
      { step: this.#step },
    );
    if (fields.history !== history) transcript.write(fields.history);
    run.cancellation = cancellation;
    run.throwIfFailed();
    if (run.stoppage) return [];

    await this.#closeOpenCalls(takeDeclined(run.agent) ? NO_RESULT.declined : NO_RESULT.unknown);
    const messages = transcript.restore(fields.messages, input);
    for (const message of messages) await this.#append(message);
    return messages;
  }

  /** Strands has appended a message that is not the prompt. */
  async messageAdded(message: strands.Message): Promise<void> {
    const { run, batch } = this;
    if (batch?.ended) return this.#batchAppended(message);
    if (run.stoppage || this.#ending.withoutLastWord) {
      // Strands closes every turn with a message, which our loop would not add.
      run.transcript.withdraw(message);
      if (run.cancellation) {
        replaceContent(signRefusal(message, run.cancellation.by), said(reasonOf(run.cancellation)).content);
      }
      return run.throwIfFailed();
    }
    await this.#announce(message);
    if (message.role === 'assistant' && this.#ending.stopReason) {
      this.#ending.message = message;
      // Calls in a reply that was cut off or filtered can't be trusted.
      await this.#closeOpenCalls(NO_RESULT.notRun);
    }
  }

  async *callModel(call: strands.InvokeModelContext, next: CallModel): ReturnType<CallModel> {
    const { run } = this;
    // After a throw or an abandoned stream in a batch, Strands drops the results and goes on with nobody listening.
    if (this.batch) run.abandon();
    this.#modelCall = undefined;
    let reply = noReply('cancelled');
    if (!run.stoppage) {
      this.#modelCall = new ModelCall(run, call, ++this.#attempt);
      reply = yield* this.#modelCall.make(next);
    }
    run.throwIfFailed();
    const { cancellation } = run;
    if (!cancellation) return { result: reply };
    return { result: { ...reply, message: signRefusal(said(reasonOf(cancellation)), cancellation.by) } };
  }

  afterModelCall(event: strands.AfterModelCallEvent): void {
    if (this.run.stoppage) event.retry = false;
    else if (this.#modelCall?.wantsRetry) event.retry = true;
    this.#modelCall = undefined;
    if (!event.retry) this.#attempt = 0;
    const { error, retry, stopData } = event;
    this.#ending = retry ? {} : { stopReason: stopData?.stopReason, error };
    // Or Strands would go on to insist on its structured output.
    if (this.run.cancellation) this.run.agent.cancel();
  }

  async beforeTools(event: strands.BeforeToolsEvent): Promise<void> {
    const { run } = this;
    const { transcript } = run;
    const resuming = finishedCalls(run.agent) !== undefined;
    if (resuming && run.stoppage) {
      // Only this keeps Strands' pause as it was.
      run.agent.cancel();
      return;
    }
    if (!resuming) {
      transcript.ahead = [event.message];
      if (!(await run.announce(event.message))) {
        transcript.ahead = [];
        run.throwIfFailed();
      }
    }
    replaceContent(event.message, (transcript.ahead[0] ?? event.message).content);
    transcript.ahead = [event.message];
    this.#ending.message = undefined;
    this.batch = new ToolBatch(run, event.message, resuming ? this.#pending : undefined);
    if (run.stoppage) event.cancel = NO_RESULT.notRun;
    if (!event.cancel) await this.batch.judge(event);
  }

  async afterTools(event: strands.AfterToolsEvent): Promise<void> {
    const { batch, run } = this;
    if (!batch?.complete || batch.ended) return;
    const [calling] = run.transcript.ahead;
    replaceContent(event.message, (await batch.end(event.message)).content);

    run.cancellation ??= batch.approvals.tooLate;

    const { endTurn } = batch;
    if (typeof endTurn === 'string') event.endTurn = [new strands.TextBlock(endTurn)];
    else if (endTurn) event.endTurn = true;
    const endsTurn = isSet(endTurn) || Boolean(event.endTurn);
    // Strands also ends here when the batch held its structured output.
    const structured = toolUseBlocksOf(calling).some(({ name }) => name === STRUCTURED_OUTPUT_TOOL);
    this.#ending.stopReason = endsTurn ? 'endTurn' : structured ? 'toolUse' : undefined;
    this.#ending.message = endsTurn || structured ? calling : undefined;
    this.#ending.withoutLastWord = endTurn === true;
  }

  interrupted(): void {
    this.#ending.interrupted = true;
  }

  /** Closes whatever Strands left open. Returns the failure that the caller has yet to get, if there is one. */
  async end(): Promise<Error | undefined> {
    const { run, batch } = this;
    const paused = finishedCalls(run.agent) !== undefined;
    if (batch && !batch.ended) {
      if (this.#ending.interrupted) await batch.pause();
      else {
        run.abandon();
        await batch.end();
      }
    }
    if (paused) run.transcript.ahead.splice(1);
    else run.transcript.catchUp();
    // One of Strands' own hooks may have paused before the batch reached us. That pause needs its caller too.
    const beforeJudging = () => run.pauseWith(new Approvals(run.context), []);
    this.#pending = paused ? (batch?.pending ?? this.#pending ?? beforeJudging()) : undefined;
    if (paused) forgetAnswers(run.agent);
    storePending(run.agent, this.#pending);
    return endInvocation(run, this.#step, this.#ending, this.#ownPending);
  }

  get #ownPending(): Pending | undefined {
    return this.#pending?.interrupts.length ? this.#pending : undefined;
  }

  /** Strands appends the calls and then the results. What the hooks left takes the place of both. */
  #batchAppended(message: strands.Message): void {
    this.run.transcript.withdraw(message);
    if (message.role === 'assistant') return;
    this.run.transcript.catchUp();
    this.batch = undefined;
  }

  async #closeOpenCalls(text: string): Promise<void> {
    const { messages } = this.run.agent;
    const open = toolUseBlocksOf(messages.at(-1));
    if (open.length === 0) return;
    const results = resultsMessage(open.map(({ toolUseId }) => errorResult(toolUseId, text)));
    messages.push(results);
    await this.run.announce(results);
    this.run.throwIfFailed();
  }

  async #append(message: strands.Message): Promise<void> {
    this.run.agent.messages.push(message);
    await this.#announce(message);
  }

  async #announce(message: strands.Message): Promise<void> {
    if (!(await this.run.announce(message))) this.run.transcript.withdraw(message);
    this.run.throwIfFailed();
  }
}
