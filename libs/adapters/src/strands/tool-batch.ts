import * as strands from '@strands-agents/sdk';
import { type Interrupt, type ToolResult, textOf } from 'hookbus';
import { type AllowedCall, type ToolBatch, ToolInputError, type ToolStep } from 'hookbus/host';
import { NO_RESULT } from 'hookbus/internal/engine';
import { copy, isPlainObject, isSame } from 'hookbus/internal/values';
import { traceToolRun } from 'hookbus/telemetry';
import { stateForTool } from './caller.js';
import { signRefusal } from './cancelled-by.js';
import { errorResult, fromStrandsResult, fromStrandsToolUse, replaceContent, toStrandsResult } from './content.js';
import type { PassedOutput } from './passed-output.js';
import { ask, withdraw } from './pause.js';
import { type Run, unlessStopped } from './run.js';
import { type Streamed, stepThrough } from './spans.js';
import { type StrandsTools, withParsedInput } from './tool-schema.js';

/** Strands' way into a tool, past all its other hooks and middleware. */
type NextStage = strands.MiddlewareNextOf<typeof strands.ExecuteToolStage>;

/** Connects a batch that the engine judges to Strands, which runs the calls one by one and has hooks of its own. */
export class StrandsBatch {
  /** By `toolUseId`, the calls for which Strands has no final result yet. */
  readonly #waiting = new Map<string, ToolStep>();
  /** The others, each with a copy of that result. */
  readonly #recorded = new Map<string, { step: ToolStep; result: ToolResult }>();

  constructor(
    private readonly run: Run,
    private readonly tools: StrandsTools,
    readonly judged: ToolBatch,
  ) {
    for (const step of judged.steps) if (!step.endedEarlier) this.#waiting.set(step.requested.toolUseId, step);
  }

  /** False when Strands leaves the batch part-way: at an interrupt, a throw or an abandoned stream. */
  get complete(): boolean {
    return this.#waiting.size === 0;
  }

  /** Cancels the batch in Strands, or throws Strands' own error to pause it. `asked` are the last pause's questions. */
  tellStrands(event: strands.BeforeToolsEvent, asked: Interrupt[]): void {
    const { judged } = this;
    if (judged.verdict === 'refused' || judged.verdict === 'skipped') {
      const [first] = this.#waiting.values();
      event.cancel ||= first ? textOf(first.result) : NO_RESULT.notRun;
      // Strands may still hold its pause after this, and then the questions stay as they were.
      judged.interrupts = asked;
      return;
    }
    for (const old of asked) if (!judged.interrupts.includes(old)) withdraw(event, old);
    const questions = judged.interrupts.map((interrupt) => ask(event, interrupt));
    judged.interrupts = questions.map(({ interrupt }) => interrupt);
    if (questions[0]) throw questions[0].pause;
  }

  /** Another Strands hook can lift the `cancel` that stands for a refused batch, but it can't get past here. */
  async *execute(context: strands.ExecuteToolContext, next: NextStage): Streamed<strands.ToolResultBlock> {
    const { tool, toolUse } = context;
    const { toolUseId } = toolUse;
    const step = this.#waiting.get(toolUseId);
    if (!step) return errorResult(toolUseId, NO_RESULT.notRun);
    if (this.judged.verdict !== 'proceed') return resultOf(step);

    // Strands' own hooks have had their turn since the batch was judged.
    this.tools.selected.set(toolUseId, tool);
    await step.revise(copy(fromStrandsToolUse({ ...toolUse, name: tool?.name ?? toolUse.name })));
    let given: strands.ToolResultBlock | undefined;
    for (let call = await step.next(); call; call = await step.next()) {
      try {
        if (!isPlainObject(toolUse.input)) throw new ToolInputError("A tool's input must be a JSON object.");
        given = yield* this.#runTool(step, call, context, next);
      } catch (error) {
        // Anything else is one of Strands' own interrupts, which has to reach its loop.
        if (!(error instanceof ToolInputError || this.run.signal.aborted)) throw error;
        await step.settle({ error });
        continue;
      }
      await step.settle({ content: fromStrandsResult(given).content, error: errorIn(given) });
    }
    return resultOf(step, given);
  }

  /**
   * A call that is still open at Strands' After event was answered by one of its hooks, in the tool's place.
   * The hooks are done with any other: their refusal stands, and they can't judge a change to their result.
   */
  async afterToolCall(event: strands.AfterToolCallEvent, passed: PassedOutput): Promise<void> {
    const { toolUseId } = event.toolUse;
    const step = this.#waiting.get(toolUseId);
    if (!step) return;
    if (step.open) {
      if (await step.substitute(copy({ ...fromStrandsResult(event.result), toolUseId }))) event.retry = true;
    } else if (!step.cancelledBy) return passed.check('ownResults', event.result, step.toolNames);
    event.result = resultOf(step, event.result);
  }

  /** Takes the result with which Strands has ended a call. */
  async record(result: strands.ToolResultBlock): Promise<void> {
    const step = this.#waiting.get(result.toolUseId);
    if (!step) return;
    this.#waiting.delete(result.toolUseId);
    if (this.judged.verdict !== 'refused') {
      step.result = copy(fromStrandsResult(result));
      this.#recorded.set(result.toolUseId, { step, result: copy(step.result) });
    }
    await step.close();
  }

  /** Strands shows a final result to its hooks twice more, and they can edit it in place. */
  checkUnchanged(blocks: readonly strands.ContentBlock[], passed: PassedOutput): void {
    for (const block of blocks) {
      if (block.type !== 'toolResultBlock') continue;
      const recorded = this.#recorded.get(block.toolUseId);
      if (!recorded || isSame(recorded.result, copy(fromStrandsResult(block)))) continue;
      passed.check('ownResults', block, recorded.step.toolNames);
    }
  }

  /** Ends the batch with Strands' message of results, and leaves in that message what the hooks made of them. */
  async end(given: strands.Message): Promise<void> {
    const { run, judged } = this;
    const refusals = judged.verdict === 'refused' && judged.steps.map((step) => resultOf(step));
    if (refusals) replaceContent(given, refusals);
    await unlessStopped(run, judged.end(run.transcript.offer(given)));
    replaceContent(given, (run.transcript.ahead[1] ?? given).content);
  }

  async *#runTool(step: ToolStep, call: AllowedCall, context: strands.ExecuteToolContext, next: NextStage) {
    const { run } = this;
    const { toolUseId, name, input, parsed } = call;
    const tool = this.tools.get(name, toolUseId)?.tool as strands.Tool;
    const { invocationState } = context;
    const stage = next({
      ...context,
      tool: parsed ? withParsedInput(tool, parsed) : tool,
      toolUse: { toolUseId, name, input } as strands.ToolUseData,
      invocationState: stateForTool(invocationState, run.invocation, run.resumed),
    });
    const trace = (work: () => Promise<strands.ExecuteToolResult>) =>
      traceToolRun(call, () => work().then(({ result }) => errorIn(result) && Promise.reject(errorIn(result))));
    const { streamsLive } = step;
    return (yield* stepThrough(run, stage, trace, () => streamsLive)).result;
  }
}

function errorIn({ status, error }: strands.ToolResultBlock): unknown {
  return status === 'error' && (error ?? { name: 'ToolError', message: 'The tool answered with an error.' });
}

/** A step's result for Strands. If the hooks left `given` alone, it is that very block, which may carry the tool's error. */
function resultOf({ result, cancelledBy }: ToolStep, given?: strands.ToolResultBlock): strands.ToolResultBlock {
  const unchanged = given && !cancelledBy && isSame(result, fromStrandsResult(given));
  return unchanged ? given : signRefusal(toStrandsResult(result), cancelledBy);
}
