import {
  AfterToolCallEvent,
  BeforeToolCallEvent,
  type HookRef,
  type Interrupt,
  type StepOutcome,
  type ToolResult,
  type ToolResultBlock,
  type ToolUse,
} from 'hookbus';
import { untilAborted } from 'hookbus/internal/async';
import { isSet } from 'hookbus/internal/contract';
import type { FieldsOf, FinishedCall, PausedCall } from 'hookbus/internal/events';
import { copy, type Fields } from 'hookbus/internal/values';
import type { Approvals, Cancellation } from '../approvals/approvals.js';
import { type ParsedInput, type ParseInput, parseCall } from '../approvals/tool-input.js';
import { type Fired, Step } from '../chain/firing.js';
import { type Delegate, DelegatingCall } from '../delegation/delegating-call.js';
import { type InvocationState, outOfOrder } from './state.js';
import type { ToolAccess } from './tool-access.js';
import { reportOn, type ToolOutcome, type ToolReport } from './tool-outcome.js';
import { errorResult, NO_RESULT } from './tool-results.js';

/** A call that the hooks have allowed. `input` is the host's own copy of what the guards judged. */
export interface AllowedCall extends ToolUse {
  /** What the tool's `parse` made of the input, if it has one. `input` is the JSON form of this value. */
  readonly parsed: ParsedInput | undefined;
  /** The input as `parse` got it. */
  readonly unparsedInput: Fields;
}

export type RunTool = (call: AllowedCall, step: ToolStep) => Promise<ToolResultBlock[]>;
export type TraceTool = (call: ToolUse, work: () => Promise<ToolResultBlock[]>) => Promise<ToolResultBlock[]>;

/** How far a call had got when its batch was paused. */
export interface EarlierProgress {
  readonly finished: FinishedCall | undefined;
  readonly paused: PausedCall | undefined;
  /** It ended before one of the host's own pauses, and nothing more is known of it. */
  readonly lost: boolean;
}

type CallFields = FieldsOf<typeof BeforeToolCallEvent>;

/** One attempt that has had its Before event and is owed its After event. */
interface Attempt {
  readonly step: Step;
  readonly before: Fired<CallFields>;
  /** The call as the callbacks left it. `before.fields.toolUse` is what the tool's schema made of that. */
  readonly unparsed: ToolUse;
  readonly parse: ParseInput | undefined;
  readonly parsed: ParsedInput | undefined;
}

/** One call of a batch, through all of its attempts. Whatever happens to it, `result` says something true. */
export class ToolStep {
  result: ToolResult;
  cancelledBy: HookRef | undefined;
  /** @internal Every name that the call has had, in any attempt. */
  readonly toolNames: string[] = [];
  /** @internal Set once the whole batch has been judged, and may go ahead. */
  allowed = false;
  /** The call ended before a pause. */
  readonly endedEarlier: boolean;
  /** @internal Set while the call waits in a sub-agent that has paused. */
  paused: PausedCall | undefined;

  /** The call as each attempt starts with it, before any hook. */
  #original: ToolUse;
  #attempt: Attempt | undefined;
  #attemptNumber = 1;
  #finished = false;
  #announced = false;
  #running = false;
  #runningSince = 0;
  #delegating: DelegatingCall | undefined;
  /** The pause that the running attempt goes on from. A retry starts afresh. */
  #resumed: PausedCall | undefined;
  #withheldText: string = NO_RESULT.notRun;
  /** The latest event, which has to end before the step is closed. */
  #firing: Promise<unknown> | undefined;
  /** Until this resolves, nobody knows whether a hook wants a retry. */
  #settling: Promise<void> | undefined;

  /** @internal */
  constructor(
    private readonly state: InvocationState,
    private readonly approvals: Approvals,
    private readonly access: ToolAccess,
    readonly requested: ToolUse,
    { finished, paused, lost }: EarlierProgress,
  ) {
    this.endedEarlier = lost || finished !== undefined;
    this.paused = paused;
    if (this.endedEarlier) this.#withheldText = NO_RESULT.unknown;
    if (paused) this.#withheldText = NO_RESULT.unfinished;
    // What is judged must be what runs, whatever a host does to the conversation meanwhile.
    this.#original = state.settings.checks ? copy(requested) : requested;
    this.result = finished?.result ?? this.standIn;
    this.cancelledBy = finished?.cancelledBy;
    if (finished) this.toolNames.push(...finished.toolNames);
  }

  /** @internal What the conversation says if the result has to be withheld: only whether the tool ran. */
  get standIn(): ToolResult {
    return this.#error(this.#running ? NO_RESULT.unknown : this.#withheldText);
  }

  /** @internal */
  get interrupts(): readonly Interrupt[] {
    return this.#attempt?.before.interrupts ?? [];
  }

  /** Whether the caller may see what the tool streams while it runs, which no hook can judge. */
  get streamsLive(): boolean {
    return this.#attempt !== undefined && !this.state.chain.holdsStream('AfterToolCall', this.#attempt.step);
  }

  /** Give this to the tool that is running, as `delegate` in its context. The tool of `agent.asTool()` needs it. */
  readonly delegate: Delegate = async (subAgent) => {
    const attempt = this.#attempt;
    if (!attempt || !this.#running || this.state.ending) throw outOfOrder('delegate()', 'the tool call has ended');
    this.#delegating ??= new DelegatingCall(this.state, this.approvals, attempt.before.fields.toolUse, this.#resumed);
    return this.#delegating.run(subAgent);
  };

  /** Runs the tool as often as the hooks ask, which may be never. An abort ends it even if the tool ignores the signal. */
  async run(runTool: RunTool, trace: TraceTool = (_call, work) => work()): Promise<void> {
    const attempt = async (call: AllowedCall) => {
      const content = await trace(call, async () => {
        if (call.parsed && 'error' in call.parsed) throw call.parsed.error;
        return untilAborted(this.state.signal, runTool(call, this));
      });
      return { content };
    };
    for (let call = await this.next(); call; call = await this.next()) {
      await this.settle(await attempt(call).catch((error: unknown) => ({ error })));
    }
  }

  /** Resolves with a call for the host to run and then `settle`, or with nothing once `result` is final. */
  async next(): Promise<AllowedCall | undefined> {
    const { state } = this;
    if (this.#settling) await this.#settling;
    if (this.#running && this.#attempt) throw outOfOrder('next()', 'settle the call that it gave before');
    if (this.allowed && !this.#announced) {
      this.#announced = true;
      state.start.onProgress?.({ type: 'toolUse', toolUse: this.#attempt?.unparsed ?? this.requested });
    }
    while (this.allowed && !this.#finished) {
      this.#resumed = this.paused;
      this.paused = undefined;
      if (!this.#attempt && !state.stopped) await this.judge();
      // Other tools of the batch may have run by now, so it is too late to pause.
      const asks = this.interrupts.length > 0;
      if (asks) this.result = this.#error(this.#attemptNumber > 1 ? NO_RESULT.unapproved : NO_RESULT.changed);
      const attempt = this.#attempt;
      if (!attempt || asks || state.stopped) {
        await this.close();
        break;
      }
      const answer = this.#answerWithoutTool(attempt);
      if (answer) await this.#conclude(attempt, answer);
      else {
        this.#running = true;
        this.#runningSince = performance.now();
        this.result = this.standIn;
        return allowedCall(attempt);
      }
    }
    return undefined;
  }

  /** Fires AfterToolCall with what came of the call that `next` gave. Call `next` again, as a hook may want a retry. */
  async settle(outcome: ToolOutcome): Promise<void> {
    const attempt = this.#attempt;
    if (!attempt || !this.#running) return;
    const durationMs = performance.now() - this.#runningSince;
    const delegating = this.#delegating;
    this.#delegating = undefined;
    delegating?.end();
    if (delegating?.paused || (delegating && this.state.chain.failure)) {
      this.paused = delegating.paused;
      return this.#endUnfinished(attempt, durationMs);
    }
    this.cancelledBy = delegating?.cancelledBy;
    const report = { ...reportOn(this.state, this.requested.toolUseId, outcome), durationMs };
    const badInput = (attempt.parsed && 'error' in attempt.parsed) || report.error?.name === 'ToolInputError';
    if (!badInput) this.#withheldText = report.error?.code === 'aborted' ? NO_RESULT.unknown : NO_RESULT.withheld;
    this.#running = false;
    this.#settling = this.#conclude(attempt, report);
    await this.#settling;
    this.#settling = undefined;
  }

  /**
   * For a host whose own code may change or repeat a call after the batch was judged: says what is about to run. A
   * verdict holds only for the same call and the same schema, so `next` has any other call judged again.
   */
  async revise(call: ToolUse): Promise<void> {
    const attempt = this.#attempt;
    if (attempt && !attempt.before.cancellation) {
      const same = isSameCall(this.#original, call) && this.access.parserFor(attempt.before.fields) === attempt.parse;
      if (!same) await this.close('cancelled');
    }
    // If the host's own code has cut a run short, the tool may have run.
    if (this.#running) this.#withheldText = NO_RESULT.unknown;
    this.#running = false;
    this.#original = call;
    this.#finished = false;
  }

  /** Has the hooks judge a result that the host's own code gave in the tool's place. Resolves with whether to retry. */
  async substitute(result: ToolResult): Promise<boolean> {
    const attempt = this.#attempt;
    if (!attempt || attempt.before.cancellation) await this.close('cancelled');
    else await this.#conclude(attempt, { outcome: result.status === 'error' ? 'cancelled' : 'mocked', result });
    if (!this.#finished && !this.state.stopped) await this.judge();
    return !this.#finished;
  }

  /** Whether the latest attempt is still owed its After event. */
  get open(): boolean {
    return this.#attempt !== undefined;
  }

  /** Ends the call, and fires the After event of an attempt that will not go ahead. */
  async close(outcome: StepOutcome = this.state.stopped ?? 'cancelled'): Promise<void> {
    await this.#firing;
    this.#finished = true;
    const attempt = this.#attempt;
    if (!attempt) return;
    const { cancellation } = attempt.before;
    if (cancellation) this.refuse(cancellation);
    await this.#fireAfter(attempt, { outcome: cancellation ? 'cancelled' : outcome, result: this.result }, true);
  }

  /** @internal Fires BeforeToolCall. The tool's schema is applied once, after the last callback and before the guards. */
  async judge(): Promise<void> {
    const { state, approvals } = this;
    const toolUse = this.#original;
    const requestedTool = this.requested.name;
    const selectedTool = toolUse.name === requestedTool ? undefined : toolUse.name;
    const step = new Step(selectedTool ? [requestedTool, selectedTool] : [requestedTool]);
    let unparsed: ToolUse | undefined;
    let parse: ParseInput | undefined;
    let parsed: ParsedInput | undefined;
    const beforeGuards = async (left: Readonly<Fields>): Promise<Fields> => {
      parse = this.access.parserFor(left as CallFields);
      if (!parse) return left;
      unparsed = left.toolUse as ToolUse;
      const call = await parseCall(unparsed, parse, approvals.inputs);
      parsed = call.parsed;
      return { ...left, toolUse: call.toolUse };
    };
    const fields: CallFields = { toolUse, requestedTool, history: state.conversation.history };
    if (selectedTool) fields.selectedTool = selectedTool;
    const firing = state.chain.fire(BeforeToolCallEvent, fields, { step, approvals, beforeGuards });
    this.#firing = firing;
    const before = await firing;
    this.toolNames.push(...step.toolNames);
    this.#attempt = { step, before, unparsed: unparsed ?? before.fields.toolUse, parse, parsed };
  }

  /** @internal */
  refuse({ reason, by }: Cancellation, withoutReason: string = NO_RESULT.cancelled): void {
    this.result = this.#error(reason || withoutReason);
    this.cancelledBy = by;
  }

  /** A sub-agent's pause, or a hook's failure in it, is its parent's too. The model never reads it as the tool's error. */
  async #endUnfinished(attempt: Attempt, durationMs: number): Promise<void> {
    const outcome = this.state.chain.failure ? 'hook_failed' : 'interrupted';
    this.#running = false;
    this.#finished = true;
    this.#withheldText = NO_RESULT.unfinished;
    this.result = this.standIn;
    await this.#fireAfter(attempt, { outcome, result: this.result, durationMs }, true);
  }

  #answerWithoutTool({ before: { fields, cancellation } }: Attempt): ToolReport | undefined {
    this.cancelledBy = undefined;
    if (!cancellation)
      return fields.result ? { outcome: 'mocked', result: fields.result } : this.access.obstacleTo(fields);
    this.refuse(cancellation);
    return { outcome: 'cancelled', result: this.result };
  }

  async #conclude(attempt: Attempt, report: ToolReport): Promise<void> {
    const after = await this.#fireAfter(attempt, report, attempt.before.cancellation?.veto === true);
    const retries = !after.failure && !after.cancellation && isSet(after.fields.retry);
    this.#attemptNumber++;
    this.#finished = !retries;

    if (after.failure || retries) this.result = this.standIn;
    else if (after.cancellation) this.refuse(after.cancellation, this.#withheldText);
    else this.result = after.fields.result;

    if (retries) await this.state.waitToRetry(AfterToolCallEvent.name, after);
  }

  /** `final` keeps callbacks from replacing the result or asking for a retry. */
  #fireAfter({ step, before }: Attempt, { outcome, result, error, durationMs = 0 }: ToolReport, final: boolean) {
    const { chain, conversation } = this.state;
    const { toolUse } = before.fields;
    this.#attempt = undefined;
    const firing = chain.fire(
      AfterToolCallEvent,
      { outcome, durationMs, result, error, toolUse, attempt: this.#attemptNumber, history: conversation.history },
      { step, locked: final ? ['result', 'retry'] : undefined },
    );
    this.#firing = firing;
    return firing;
  }

  #error(text: string): ToolResult {
    return errorResult(this.requested.toolUseId, text);
  }
}

function allowedCall({ before, unparsed, parsed }: Attempt): AllowedCall {
  const { toolUseId, name, input: judged } = before.fields.toolUse;
  const input = copy(judged);
  return { toolUseId, name, input, parsed, unparsedInput: unparsed.input === judged ? input : copy(unparsed.input) };
}

/** Compared as JSON text, which is how a host is likely to have copied the call. */
function isSameCall(a: ToolUse, b: ToolUse): boolean {
  return a.name === b.name && JSON.stringify(a.input) === JSON.stringify(b.input);
}
