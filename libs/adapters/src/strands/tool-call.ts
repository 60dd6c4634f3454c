import type * as strands from '@strands-agents/sdk';
import { AfterToolCallEvent, type Interrupt, type StepOutcome, type ToolUse } from 'hookbus';
import { type Approvals, type JudgedCall, judgeCall } from 'hookbus/internal/approvals';
import { type Cancellation, Step } from 'hookbus/internal/chain';
import { isSet } from 'hookbus/internal/contract';
import { waitToRetry } from 'hookbus/internal/loop-rules';
import { copy } from 'hookbus/internal/values';
import { signRefusal } from './cancelled-by.js';
import { fromStrandsResult, fromStrandsToolUse, toStrandsResult } from './content.js';
import type { Run } from './run.js';
import { type Report, runTool, type ToolStage, toolFor } from './run-tool.js';
import { errorResult, NO_RESULT } from './tool-results.js';
import { parserOf } from './tool-schema.js';

/** One attempt that has had its Before event and is owed its After event. */
interface Attempt {
  readonly step: Step;
  /** The call as it was before any hook of ours. */
  readonly subject: ToolUse;
  readonly before: JudgedCall;
  /** The tool that the callbacks chose, whose schema the guards went by. Missing if there is none to run. */
  readonly tool: strands.Tool | undefined;
}

/** One call of a batch. Whatever happens to it, `result` says something true. */
export class ToolCall {
  result: strands.ToolResultBlock;
  /** Every name that the call has had. */
  readonly toolNames: string[] = [];

  #attempt: Attempt | undefined;
  /** The tool that Strands is about to run. One of its hooks may have put it in the place of the registered one. */
  #selected: strands.Tool | undefined;
  #attemptNumber = 1;
  #account: string = NO_RESULT.notRun;

  constructor(
    private readonly run: Run,
    readonly requested: ToolUse,
    private readonly approvals: Approvals,
  ) {
    this.result = this.standIn;
  }

  /** What the conversation says if the result has to be withheld: only whether the tool ran. */
  get standIn(): strands.ToolResultBlock {
    return this.#error(this.#account);
  }

  get interrupts(): readonly Interrupt[] {
    return this.#attempt?.before.interrupts ?? [];
  }

  async judge(subject = this.requested): Promise<void> {
    const requestedTool = this.requested.name;
    const selectedTool = subject.name === requestedTool ? undefined : subject.name;
    const step = new Step(selectedTool ? [requestedTool, selectedTool] : [requestedTool]);
    const before = await judgeCall(
      { chain: this.run, approvals: this.approvals, step },
      { toolUse: subject, requestedTool, selectedTool, history: this.run.transcript.read() },
      (fields) => parserOf(toolFor(this.run, fields, this.#selected)),
    );
    this.toolNames.push(...step.toolNames);
    this.#attempt = { step, subject, before, tool: toolFor(this.run, before.fields, this.#selected) };
  }

  /** For a call that ended before one of Strands' own pauses, of which nothing more is known. */
  endedEarlier(): void {
    this.#account = NO_RESULT.unknown;
    this.result = this.standIn;
  }

  refuse({ reason, by }: Cancellation, withoutReason: string = NO_RESULT.cancelled): void {
    this.result = signRefusal(this.#error(reason || withoutReason), by);
  }

  /** Acts on the judgement, and goes round again for as long as a hook asks. */
  async *execute(stage: ToolStage): AsyncGenerator<strands.AgentStreamEvent, strands.ToolResultBlock, undefined> {
    const { tool, toolUse } = stage.call;
    const { toolUseId } = this.requested;
    const subject = copy(fromStrandsToolUse({ ...toolUse, toolUseId, name: tool?.name ?? toolUse.name }));
    // Strands' own hooks have had their turn since the batch was judged. The verdict holds only for the same call.
    this.#selected = tool;
    if (this.#attempt && !this.#stillHolds(this.#attempt, subject)) await this.abandon('cancelled');

    for (let again = true; again; ) {
      if (!this.#attempt && !this.run.stoppage) await this.judge(subject);
      // Other tools of the batch may have run by now, so it is too late to pause.
      const asks = this.interrupts.length > 0;
      if (asks) this.result = this.#error(this.#attemptNumber > 1 ? NO_RESULT.unapproved : NO_RESULT.changed);
      if (!this.#attempt || asks || this.run.stoppage) {
        await this.abandon(this.run.stoppage ?? 'cancelled');
        break;
      }
      again = await this.#settle(this.#attempt, yield* this.#perform(this.#attempt, stage));
    }
    return this.result;
  }

  /** An attempt that is still open at Strands' After event was answered by one of its hooks, in the tool's place. */
  async judgeStandingIn(event: strands.AfterToolCallEvent): Promise<void> {
    if (!this.#attempt) return;
    const { result } = event;
    if (this.#attempt.before.cancellation) await this.abandon('cancelled');
    else if (
      await this.#settle(this.#attempt, { outcome: result.status === 'error' ? 'cancelled' : 'mocked', result })
    ) {
      if (!this.run.stoppage) await this.judge();
      event.retry = true;
    }
    event.result = this.result;
  }

  /** Fires the After event of an attempt that will not go ahead. */
  async abandon(outcome: StepOutcome): Promise<void> {
    if (!this.#attempt) return;
    const { cancellation } = this.#attempt.before;
    if (cancellation) this.refuse(cancellation);
    const report = { outcome: cancellation ? 'cancelled' : outcome, result: this.result };
    await this.#report(this.#attempt, report, true);
  }

  #stillHolds({ before, subject, tool }: Attempt, now: ToolUse): boolean {
    if (before.cancellation) return true;
    const selected = toolFor(this.run, before.fields, this.#selected);
    const sameSchema = selected === tool || !(parserOf(selected) ?? parserOf(tool));
    return sameSchema && isSameCall(subject, now);
  }

  async *#perform(attempt: Attempt, stage: ToolStage): AsyncGenerator<strands.AgentStreamEvent, Report, undefined> {
    const { fields, cancellation } = attempt.before;
    if (cancellation) {
      this.refuse(cancellation);
      return { outcome: 'cancelled', result: this.result };
    }
    if (fields.result) return { outcome: 'mocked', result: toStrandsResult(fields.result) };

    // This stands if the caller leaves the stream while the tool is at work.
    this.result = this.#error(NO_RESULT.unknown);
    const report = yield* runTool(this.run, stage, attempt);
    if (report.ran) this.#account = report.error?.code === 'aborted' ? NO_RESULT.unknown : NO_RESULT.withheld;
    return report;
  }

  /** Returns whether to try again. */
  async #settle(attempt: Attempt, report: Report): Promise<boolean> {
    const after = await this.#report(attempt, report, attempt.before.cancellation?.veto === true);
    this.#attemptNumber++;
    const retries = !after.failure && !after.cancellation && isSet(after.fields.retry);

    if (after.failure || retries) this.result = this.standIn;
    else if (after.cancellation) this.refuse(after.cancellation, this.#account);
    else this.result = after.writers.result ? toStrandsResult(after.fields.result) : report.result;

    if (retries) await waitToRetry(this.run, AfterToolCallEvent.name, after);
    return retries;
  }

  #report({ step, before }: Attempt, { outcome, result, error }: Report, settled: boolean) {
    const { toolUse } = before.fields;
    const fields = {
      outcome,
      error,
      toolUse,
      result: copy({ ...fromStrandsResult(result), toolUseId: toolUse.toolUseId }),
      attempt: this.#attemptNumber,
      history: this.run.transcript.read(),
    };
    this.#attempt = undefined;
    return this.run.fire(AfterToolCallEvent, fields, { step, locked: settled ? ['result', 'retry'] : undefined });
  }

  #error(text: string): strands.ToolResultBlock {
    return errorResult(this.requested.toolUseId, text);
  }
}

/** Compared as JSON text, which is how Strands copies a call. */
function isSameCall(a: ToolUse, b: ToolUse): boolean {
  return a.name === b.name && JSON.stringify(a.input) === JSON.stringify(b.input);
}
