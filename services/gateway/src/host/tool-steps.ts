import { type Message, type ToolResult, type ToolResultBlock, type ToolUse } from 'hookbus';
import type { Invocation, ToolBatch, ToolOutcome, ToolStep } from 'hookbus/host';
import { checkArgument, outOfOrder } from 'hookbus/internal/engine';
import { checkToolPairs, messageSchema, toolResultSchema, toolUseSchema } from 'hookbus/internal/events';
import { fromPlainJson, toPlainJson } from 'hookbus/internal/values';
import type * as wire from 'hookbus/proto/host';
import type { RemoteParsers } from './remote-parsers.js';
import { type Answer, fromWireError, invalid, PROCEED, reading, readJson, toWireResult } from './wire.js';

/** The batches of tool calls of one invocation. */
export class ToolSteps {
  #batch: ToolBatch | undefined;
  #steps = new Map<string, ToolStep>();
  readonly #atWork = new Set<ToolStep>();

  constructor(
    private readonly invocation: Invocation,
    private readonly parsers: RemoteParsers,
  ) {}

  get isOpen(): boolean {
    return this.#batch?.ended === false;
  }

  async begin(request: wire.StepsRequest_Tools): Promise<Answer> {
    const { skip, finished } = request;
    const batch = await this.invocation.tools(this.parsers.toolsOf(request), { skip, finished });
    this.#batch = batch;
    this.#steps = new Map(batch.steps.map((step) => [step.requested.toolUseId, step]));
    const toolUseIds =
      batch.verdict === 'proceed' ? [...this.#steps.keys()].filter((id) => !finished.includes(id)) : [];
    const interrupts = batch.verdict === 'paused' ? toPlainJson(batch.interrupts) : '';
    const { context, invocationState } = this.invocation;
    const caller = toPlainJson({ attributes: context.attributes, identity: context.identity, invocationState });
    return { $case: 'batch', value: { toolUseIds, interrupts, caller } };
  }

  async call({ toolUseId, report }: wire.StepsRequest_Call): Promise<Answer> {
    this.#open('call');
    const step = this.#steps.get(toolUseId);
    if (!step) throw invalid(`The batch has no call ${JSON.stringify(toolUseId)}. Use an id of its tool_use_ids.`);
    if (this.#atWork.has(step)) throw outOfOrder('call', 'await the answer to the one before it');
    this.#atWork.add(step);
    try {
      if (report?.$case === 'outcome') await step.settle(readOutcome(report.value));
      else if (report?.$case === 'revised') await step.revise(readRevised(toolUseId, report.value));
      else if (report) await step.substitute(readSubstitute(toolUseId, report.value));
      return await nextOf(step);
    } finally {
      this.#atWork.delete(step);
    }
  }

  async end(request: wire.StepsRequest_EndTools): Promise<Answer> {
    const batch = this.#open('end_tools');
    if (this.#atWork.size > 0) throw outOfOrder('end_tools', 'await the answer to each call first');
    const results = readJson<Message>('results', request.results);
    if (results) {
      checkArgument('results', messageSchema, results);
      const calls: Message = { role: 'assistant', content: batch.steps.map((step) => ({ toolUse: step.requested })) };
      reading('results', () => checkToolPairs([calls, results]));
    }
    await batch.end(results);
    return PROCEED;
  }

  /** Ends the calls that the caller is running in this error, as an abort does in our own loop. */
  async abandon(error: unknown): Promise<void> {
    await Promise.all([...this.#steps.values()].map((step) => step.settle({ error })));
  }

  #open(request: string): ToolBatch {
    if (this.#batch && this.isOpen) return this.#batch;
    throw outOfOrder(request, 'no batch is open. Send tools first');
  }
}

async function nextOf(step: ToolStep): Promise<Answer> {
  for (let call = await step.next(); call; call = await step.next()) {
    const { name, input, unparsedInput, parsed } = call;
    if (parsed && 'error' in parsed) {
      await step.settle(parsed);
      continue;
    }
    const unparsed = unparsedInput === input ? undefined : toPlainJson(unparsedInput);
    const value = { name, input: toPlainJson(input), unparsedInput: unparsed, streamsLive: step.streamsLive };
    return { $case: 'run', value };
  }
  return { $case: 'result', value: toWireResult(step.result, step.cancelledBy) };
}

/** The tool has run, so content that can't be read becomes its error result. */
function readOutcome({ content, error }: wire.StepsRequest_ToolOutcome): ToolOutcome {
  const thrown = error && fromWireError(error);
  if (thrown && !content) return { error: thrown };
  try {
    return { content: fromPlainJson(content) as ToolResultBlock[], error: thrown };
  } catch (unreadable) {
    return { error: unreadable };
  }
}

function readRevised(toolUseId: string, json: string): ToolUse {
  const call = { ...readJson<ToolUse>('revised call', json), toolUseId };
  checkArgument('revised call', toolUseSchema, call);
  return call as ToolUse;
}

function readSubstitute(toolUseId: string, { content, error }: wire.StepsRequest_ToolOutcome): ToolResult {
  const blocks = readJson('substitute', content) ?? [{ text: error?.message }];
  const result = { toolUseId, status: error ? 'error' : 'success', content: blocks };
  checkArgument('substitute', toolResultSchema, result);
  return result as ToolResult;
}
