import type * as strands from '@strands-agents/sdk';
import { AfterToolsEvent, type Interrupt, type Pending, type StepOutcome, toolUsesOf } from 'hookbus';
import { Approvals, judgeBatch } from 'hookbus/internal/approvals';
import { Step } from 'hookbus/internal/chain';
import { ask, finishedCalls, newAnswers, withdraw } from './pause.js';
import type { Run } from './run.js';
import { ToolCall } from './tool-call.js';
import { NO_RESULT, resultsMessage } from './tool-results.js';

/** The calls of one reply. All are judged before Strands starts any, so a pause or a failure spares them all. */
export class ToolBatch {
  /** What a hook asked of AfterTools. */
  endTurn: boolean | string | undefined;
  ended = false;
  readonly approvals: Approvals;

  readonly #calls: ToolCall[];
  /** The calls for which Strands has no final result yet. */
  readonly #waiting: Set<ToolCall>;
  #interrupts: Interrupt[];
  /** Missing if BeforeTools never fired. */
  #step: Step | undefined;
  #refused = false;

  constructor(
    private readonly run: Run,
    private readonly message: strands.Message,
    resumed: Pending | undefined,
  ) {
    const { agent, context, start, transcript } = run;
    this.#interrupts = resumed?.interrupts ?? [];
    const resumption =
      resumed && 'approver' in start
        ? { pending: resumed, values: newAnswers(agent, resumed.interrupts), approver: start.approver }
        : undefined;
    this.approvals = new Approvals(context, resumption);
    this.#calls = toolUsesOf(transcript.view(message)).map((toolUse) => new ToolCall(run, toolUse, this.approvals));
    const finished = finishedCalls(agent) ?? [];
    this.#waiting = new Set(this.#calls.filter(({ requested }) => !finished.includes(requested.toolUseId)));
    for (const call of this.#calls) if (!this.#waiting.has(call)) call.endedEarlier();
  }

  get pending(): Pending {
    return this.run.pauseWith(this.approvals, this.#interrupts);
  }

  get passed(): boolean {
    return this.#step !== undefined && !this.#refused;
  }

  /** False when Strands leaves the batch part-way: at an interrupt, a throw or an abandoned stream. */
  get complete(): boolean {
    return this.#waiting.size === 0;
  }

  call(toolUseId: string): ToolCall | undefined {
    return [...this.#waiting].find(({ requested }) => requested.toolUseId === toolUseId);
  }

  /** Throws Strands' own error to pause the run. */
  async judge(event: strands.BeforeToolsEvent): Promise<void> {
    const { run } = this;
    const step = new Step(this.#calls.map(({ requested }) => requested.name));
    this.#step = step;
    const { cancellation, interrupts } = await judgeBatch(
      { chain: run, approvals: this.approvals, step },
      { message: run.transcript.view(this.message), history: run.transcript.read() },
      [...this.#waiting],
      () => run.stoppage,
    );
    this.#refused = Boolean(cancellation ?? run.stoppage);
    if (this.#refused) {
      event.cancel = cancellation ? cancellation.reason || NO_RESULT.cancelled : NO_RESULT.notRun;
      return;
    }
    for (const old of this.#interrupts) if (!interrupts.includes(old)) withdraw(event, old);
    const questions = interrupts.map((interrupt) => ask(event, interrupt));
    this.#interrupts = questions.map(({ interrupt }) => interrupt);
    if (questions[0]) throw questions[0].pause;
  }

  /** Takes the result with which Strands has ended a call. */
  async record(result: strands.ToolResultBlock): Promise<void> {
    const call = this.call(result.toolUseId);
    if (!call) return;
    this.#waiting.delete(call);
    if (!this.#refused) call.result = result;
    await call.abandon(this.run.stoppage ?? 'cancelled');
  }

  /** Adds the results to the conversation and fires AfterTools. `given` is Strands' own message of results. */
  async end(given?: strands.Message): Promise<strands.Message> {
    const { run } = this;
    const { transcript } = run;
    let outcome: StepOutcome = run.stoppage ?? (this.#refused ? 'cancelled' : 'ok');
    await this.#abandonCalls(outcome);

    let results = given && !this.#refused ? given : resultsMessage(this.#calls.map(({ result }) => result));
    transcript.ahead.push(results);
    if (!(await run.announce(results))) {
      results = resultsMessage(this.#calls.map(({ standIn }) => standIn));
      transcript.ahead.splice(-1, 1, results);
      outcome = 'hook_failed';
    }
    // A hook may have edited them in the history.
    results = transcript.ahead[1] ?? results;
    await this.#fireAfter(outcome, results);
    return results;
  }

  async pause(): Promise<void> {
    await this.#abandonCalls('interrupted');
    await this.#fireAfter('interrupted', resultsMessage([]));
  }

  async #abandonCalls(outcome: StepOutcome): Promise<void> {
    this.ended = true;
    this.#waiting.clear();
    await Promise.all(this.#calls.map((call) => call.abandon(outcome)));
  }

  async #fireAfter(outcome: StepOutcome, results: strands.Message): Promise<void> {
    const step = this.#step;
    if (!step) return;
    const { transcript } = this.run;
    step.toolNames.push(...this.#calls.flatMap(({ toolNames }) => toolNames));
    const fields = { outcome, message: transcript.view(results), history: transcript.read() };
    this.endTurn = (await this.run.fire(AfterToolsEvent, fields, { step })).fields.endTurn;
  }
}
