import * as strands from '@strands-agents/sdk';
import { type Interrupt, textOf } from 'hookbus';
import type { ToolBatch, ToolStep } from 'hookbus/host';
import { NO_RESULT } from 'hookbus/internal/engine';
import { copy } from 'hookbus/internal/values';
import { errorResult, fromStrandsResult, fromStrandsToolUse, replaceContent } from './content.js';
import { ask, withdraw } from './pause.js';
import { type Run, unlessStopped } from './run.js';
import type { Streamed } from './step-through.js';
import { resultOf, runTool, type ToolStage } from './tool-call.js';
import { parserOf } from './tool-schema.js';

/** By `toolUseId`, the tool that Strands is about to run. One of its hooks may have put it in the registered one's place. */
type SelectedTools = Map<string, strands.Tool | undefined>;

/** Connects a batch that the engine has judged to Strands, which runs the calls one by one and has hooks of its own. */
export class StrandsBatch {
  /** By `toolUseId`, the calls for which Strands has no final result yet. */
  readonly #waiting = new Map<string, ToolStep>();

  /** `skip` says that a Strands hook has cancelled the batch. `finished` are the calls that ended before a pause. */
  static async judge(run: Run, skip: boolean, finished: string[] = []): Promise<StrandsBatch> {
    const selected: SelectedTools = new Map();
    const get = (name: string, toolUseId: string) => {
      const tool = toolFor(run, selected, name, toolUseId);
      return tool && { parse: parserOf(tool) };
    };
    return new StrandsBatch(run, await run.invocation.tools({ get }, { skip, finished }), selected, finished);
  }

  private constructor(
    private readonly run: Run,
    readonly judged: ToolBatch,
    private readonly selected: SelectedTools,
    finished: readonly string[],
  ) {
    for (const step of judged.steps) this.#waiting.set(step.requested.toolUseId, step);
    for (const toolUseId of finished) this.#waiting.delete(toolUseId);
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
  async *execute(stage: ToolStage): Streamed<strands.ToolResultBlock> {
    const { tool, toolUse } = stage.call;
    const { toolUseId } = toolUse;
    const step = this.#waiting.get(toolUseId);
    if (!step) return errorResult(toolUseId, NO_RESULT.notRun);
    if (this.judged.verdict !== 'proceed') return resultOf(step);

    // Strands' own hooks have had their turn since the batch was judged.
    this.selected.set(toolUseId, tool);
    await step.revise(copy(fromStrandsToolUse({ ...toolUse, name: tool?.name ?? toolUse.name })));
    let given: strands.ToolResultBlock | undefined;
    for (let call = await step.next(); call; call = await step.next()) {
      const allowedTool = toolFor(this.run, this.selected, call.name, toolUseId) as strands.Tool;
      const ran = yield* runTool(this.run, stage, allowedTool, call, step.streamsLive);
      given = ran.result;
      await step.settle(ran.outcome);
    }
    return resultOf(step, given);
  }

  /** A call that is still open at Strands' After event was answered by one of its hooks, in the tool's place. */
  async afterToolCall(event: strands.AfterToolCallEvent): Promise<void> {
    const { toolUseId } = event.toolUse;
    const step = this.#waiting.get(toolUseId);
    if (!step?.open) return;
    if (await step.substitute(copy({ ...fromStrandsResult(event.result), toolUseId }))) event.retry = true;
    event.result = resultOf(step, event.result);
  }

  /** Takes the result with which Strands has ended a call. */
  async record(result: strands.ToolResultBlock): Promise<void> {
    const step = this.#waiting.get(result.toolUseId);
    if (!step) return;
    this.#waiting.delete(result.toolUseId);
    if (this.judged.verdict !== 'refused') step.result = copy(fromStrandsResult(result));
    await step.close();
  }

  /** Ends the batch with Strands' message of results, and leaves in that message what the hooks made of them. */
  async end(given: strands.Message): Promise<void> {
    const { run, judged } = this;
    if (judged.verdict === 'refused')
      replaceContent(
        given,
        judged.steps.map((step) => resultOf(step)),
      );
    await unlessStopped(run, judged.end(run.transcript.offer(given)));
    replaceContent(given, (run.transcript.ahead[1] ?? given).content);
  }
}

function toolFor({ agent }: Run, selected: SelectedTools, name: string, toolUseId: string): strands.Tool | undefined {
  const tool = selected.get(toolUseId);
  return tool?.name === name ? tool : agent.toolRegistry.get(name);
}
