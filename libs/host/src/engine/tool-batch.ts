import {
  AfterToolsEvent,
  BeforeToolsEvent,
  type Interrupt,
  type Message,
  type Pending,
  type StepOutcome,
  toolUsesOf,
} from 'hookbus';
import type { Approvals } from '../approvals/approvals.js';
import { Step } from '../chain/firing.js';
import { endsTurn } from '../chain/write-limits.js';
import { questionsOf } from '../delegation/delegating-call.js';
import { assistantMessage, type InvocationState, outOfOrder } from './state.js';
import type { ToolAccess } from './tool-access.js';
import { resultsIn, resultsMessage } from './tool-results.js';
import { type RunTool, ToolStep, type TraceTool } from './tool-step.js';

/** What had been done before the batch was paused. `lost` are the ids of calls that ended before a pause of the host's own. */
type Earlier = Partial<NonNullable<Pending['delegation']>> & { readonly lost?: readonly string[] | undefined };

/** The calls of one message. All are judged before any starts, so that a pause or a failure spares them all. */
export class ToolBatch {
  /** A step for each call. Unless the batch may proceed, none of them gives the host anything to run. */
  readonly steps: readonly ToolStep[];
  /** `skipped` means that no hook was asked, as the invocation had stopped or the host had refused the batch itself. */
  verdict: 'proceed' | 'paused' | 'refused' | 'skipped' = 'skipped';
  /** The questions of all guards, if the batch is paused. A sub-agent can also pause it as it ends. */
  interrupts: Interrupt[] = [];
  /** What a hook asked for on AfterTools. */
  endTurn: boolean | string | undefined;
  ended = false;

  readonly #step: Step;
  readonly #startedAt = performance.now();

  /** @internal `heldInput` is what hooks added to a resumed invocation. It can only follow the results. */
  constructor(
    private readonly state: InvocationState,
    private readonly message: Message,
    private readonly approvals: Approvals,
    private readonly access: ToolAccess,
    private readonly heldInput: readonly Message[],
    { finished, paused, lost }: Earlier,
  ) {
    const toolUses = toolUsesOf(message);
    this.steps = toolUses.map((use) => {
      const earlier = {
        finished: finished?.find(({ result }) => result.toolUseId === use.toolUseId),
        paused: paused?.find(({ toolUseId }) => toolUseId === use.toolUseId),
        lost: lost?.includes(use.toolUseId) ?? false,
      };
      return new ToolStep(state, approvals, access, use, earlier);
    });
    this.#step = new Step(toolUses.map(({ name }) => name));
  }

  /** @internal One call's callbacks run at a time, so that a failure spares the rest, while their guards overlap. */
  async judge(): Promise<void> {
    const { state, approvals, message } = this;
    const { chain, conversation } = state;
    const steps = this.steps.filter((step) => !step.endedEarlier);
    const fields = { message, history: conversation.history };
    const before = await chain.fire(BeforeToolsEvent, fields, { step: this.#step, approvals });
    const judging: Promise<void>[] = [];
    for (const step of steps) {
      if (before.cancellation) step.refuse(before.cancellation);
      else if (!before.pausedByCallback && !state.stopped) {
        judging.push(step.judge());
        await chain.callbacksDone;
      }
    }
    await Promise.all(judging);

    if (before.cancellation || state.stopped) this.verdict = 'refused';
    else {
      this.interrupts = approvals.questions([before, ...steps].flatMap(({ interrupts }) => interrupts));
      this.verdict = this.interrupts.length > 0 ? 'paused' : 'proceed';
    }
    for (const step of steps) step.allowed = this.verdict === 'proceed';
  }

  /** Runs all allowed calls at once, and ends the batch. */
  async run(runTool: RunTool, trace?: TraceTool): Promise<void> {
    await Promise.all(this.steps.map((step) => step.run(runTool, trace)));
    await this.end();
  }

  /**
   * Pauses the conversation if a hook asked a question. Otherwise it adds a result for each call, come what may, and only
   * then rejects if a hook has failed. A host that puts the message of results together itself passes that.
   */
  end(results?: Message): Promise<void> {
    return this.state.takeStep('end()', () => this.#end(results));
  }

  async #end(results: Message | undefined): Promise<void> {
    const { state } = this;
    if (this.ended) throw outOfOrder('end()', 'this batch has ended already');
    if (this.verdict === 'proceed' && !state.stopped && this.steps.some(({ paused }) => paused))
      this.verdict = 'paused';
    await (this.verdict === 'paused' ? this.pause() : this.complete(results));
    state.throwIfFailedOrAborted();
    if (state.result) return;

    const { endTurn } = this;
    if (endTurn === true) state.finish(this.message, 'end_turn');
    else if (endTurn) {
      const closing = assistantMessage(endTurn);
      await state.addMessage(closing);
      state.start.onProgress?.({ type: 'text', text: endTurn });
      state.finish(closing, 'end_turn');
    } else if (this.approvals.tooLate) state.refuse(this.approvals.tooLate);
    else for (const message of this.heldInput) await state.addMessage(message);
  }

  /** What a pause on `interrupts` has to keep. */
  toPending(): Pending {
    const { offeredTools = this.steps.map(({ requested }) => requested.name), unreadableInputs } = this.access.offer;
    const pending = { ...this.approvals.stored(this.interrupts), offeredTools, unreadableInputs };
    const paused = this.steps.flatMap((step) => step.paused ?? []);
    if (paused.length === 0) return pending;
    const finished = this.steps
      .filter((step) => !step.paused)
      .map(({ result, cancelledBy, toolNames }) => ({ result, toolNames, ...(cancelledBy && { cancelledBy }) }));
    return { ...pending, delegation: { finished, paused } };
  }

  /** @internal */
  async pause(): Promise<void> {
    await this.#closeSteps('interrupted');
    this.interrupts.push(...this.steps.flatMap(({ paused }) => (paused ? questionsOf(paused) : [])));
    this.state.conversation.pending = this.toPending();
    this.state.finish(this.message, 'interrupt', { interrupts: this.interrupts });
    await this.#fireAfter('interrupted', resultsMessage([]));
  }

  /** @internal Adds the results to the conversation, and fires AfterTools. */
  async complete(given?: Message): Promise<void> {
    const { state, steps } = this;
    const outcome = state.stopped ?? (this.verdict === 'proceed' ? 'ok' : 'cancelled');
    await this.#closeSteps();
    const results = given ?? resultsMessage(steps.map(({ result }) => result));
    // If a hook fails on the results, the chain keeps that failure, and it is thrown once AfterTools has fired.
    let added = true;
    try {
      await state.addMessage(results, resultsMessage(steps.map(({ standIn }) => standIn)));
    } catch {
      added = false;
      if (state.chain.failure) for (const step of steps) step.result = step.standIn;
    }
    if (added && this.verdict !== 'skipped') {
      for (const { result, cancelledBy } of steps) {
        state.start.onProgress?.({ type: 'toolResult', toolResult: result, ...(cancelledBy && { cancelledBy }) });
      }
    }
    const stored = resultsIn(state.conversation.history, toolUsesOf(this.message));
    await this.#fireAfter(added ? outcome : 'hook_failed', stored);
  }

  async #closeSteps(outcome?: StepOutcome): Promise<void> {
    this.ended = true;
    for (const step of this.steps) step.allowed = false;
    await Promise.all(this.steps.map((step) => step.close(outcome)));
  }

  async #fireAfter(outcome: StepOutcome, message: Message): Promise<void> {
    if (this.verdict === 'skipped') return;
    const { chain, conversation } = this.state;
    const step = this.#step;
    for (const { toolNames } of this.steps) step.toolNames.push(...toolNames);
    const fields = { outcome, durationMs: performance.now() - this.#startedAt, message, history: conversation.history };
    const { endTurn } = (await chain.fire(AfterToolsEvent, fields, { step })).fields;
    this.endTurn = endsTurn(endTurn) ? endTurn : undefined;
  }
}
