import {
  AfterToolCallEvent,
  type ErrorInfo,
  type HookRef,
  type Interrupt,
  type StepOutcome,
  type ToolResult,
  type ToolUse,
} from 'hookbus';
import { type JudgedCall, judgeCall } from 'hookbus/internal/approvals';
import { type Cancellation, Step } from 'hookbus/internal/chain';
import { isSet } from 'hookbus/internal/contract';
import { NO_RESULT, waitToRetry } from 'hookbus/internal/loop-rules';
import { type Run, stoppage } from './run.js';
import { parserFor, runTool } from './run-tool.js';
import type { Batch } from './tool-batch.js';
import { errorResult } from './tool-results.js';

/** One attempt that has had its Before event and is owed its After event. */
interface Attempt {
  readonly number: number;
  readonly step: Step;
  readonly before: JudgedCall;
}

interface Report {
  readonly outcome: StepOutcome;
  readonly result: ToolResult;
  readonly error?: ErrorInfo;
}

/** One call of a batch. Whatever happens to it, `result` says something true. */
export class ToolCall {
  result: ToolResult;
  cancelledBy: HookRef | undefined;

  #attempt: Attempt | undefined;
  #account: string = NO_RESULT.notRun;

  constructor(
    private readonly invocation: Run,
    private readonly batch: Batch,
    private readonly requested: ToolUse,
  ) {
    this.result = this.standIn;
  }

  /** What the conversation says if the result has to be withheld: only whether the tool ran. */
  get standIn(): ToolResult {
    return this.#error(this.#account);
  }

  get interrupts(): readonly Interrupt[] {
    return this.#attempt?.before.interrupts ?? [];
  }

  get toolNames(): readonly string[] {
    return this.#attempt?.step.toolNames ?? [];
  }

  /** Fires BeforeToolCall, always from the model's own input. */
  async judge(): Promise<void> {
    const { chain, conversation } = this.invocation;
    const step = new Step([this.requested.name]);
    const before = await judgeCall(
      { chain, approvals: this.batch.approvals, step },
      { toolUse: this.requested, requestedTool: this.requested.name, history: conversation.history },
      (fields) => parserFor(this.invocation, this.batch, fields),
    );
    this.#attempt = { number: (this.#attempt?.number ?? 0) + 1, step, before };
  }

  refuse({ reason, by }: Cancellation, withoutReason: string = NO_RESULT.cancelled): void {
    this.result = this.#error(reason || withoutReason);
    this.cancelledBy = by;
  }

  /** Acts on the judgement, and goes round again for as long as a hook asks. */
  async run(): Promise<void> {
    this.invocation.emit?.({ type: 'toolUse', toolUse: this.#attempt?.before.unparsed ?? this.requested });
    while (this.#attempt && (await this.#act(this.#attempt))) {
      if (stoppage(this.invocation)) return;
      await this.judge();
      const refusal = stoppage(this.invocation);
      if (refusal) return this.abandon(refusal);
      if (this.interrupts.length > 0) {
        // Other tools of the batch have run by now, so it is too late to pause.
        this.result = this.#error(NO_RESULT.unapproved);
        return this.abandon('cancelled');
      }
    }
  }

  /** Fires the After event of an attempt that will not go ahead. */
  async abandon(outcome: StepOutcome): Promise<void> {
    if (!this.#attempt) return;
    const { cancellation } = this.#attempt.before;
    if (cancellation) this.refuse(cancellation);
    await this.#report(this.#attempt, { outcome: cancellation ? 'cancelled' : outcome, result: this.result }, true);
  }

  /** Returns whether to try again. */
  async #act(attempt: Attempt): Promise<boolean> {
    const vetoed = attempt.before.cancellation?.veto === true;
    const after = await this.#report(attempt, await this.#perform(attempt), vetoed);

    if (after.failure) this.result = this.standIn;
    else if (after.cancellation) this.refuse(after.cancellation, this.#account);
    else if (!isSet(after.fields.retry)) this.result = after.fields.result;
    else {
      this.result = this.standIn;
      await waitToRetry(this.invocation, AfterToolCallEvent.name, after);
      return true;
    }
    return false;
  }

  async #perform({ before }: Attempt): Promise<Report> {
    const { fields, cancellation } = before;
    this.cancelledBy = undefined;
    if (cancellation) {
      this.refuse(cancellation);
      return { outcome: 'cancelled', result: this.result };
    }
    if (fields.result) return { outcome: 'mocked', result: fields.result };

    const { result, error, ran } = await runTool(this.invocation, this.batch, before);
    if (ran) this.#account = error?.code === 'aborted' ? NO_RESULT.unknown : NO_RESULT.withheld;
    return { outcome: error ? 'error' : 'ok', result, error };
  }

  #report({ number, step, before }: Attempt, report: Report, settled: boolean) {
    const { chain, conversation } = this.invocation;
    return chain.fire(
      AfterToolCallEvent,
      { ...report, toolUse: before.fields.toolUse, attempt: number, history: conversation.history },
      { step, locked: settled ? ['result', 'retry'] : undefined },
    );
  }

  #error(text: string): ToolResult {
    return errorResult(this.requested.toolUseId, text);
  }
}
