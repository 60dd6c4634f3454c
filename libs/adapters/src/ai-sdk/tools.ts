import type { ModelMessage, ToolSet } from 'ai';
import * as ai from 'ai';
import { type ToolResult, type ToolResultBlock, type ToolUse, textOf, toolUsesOf } from 'hookbus';
import { type AllowedCall, type ParseInput, type ToolBatch, ToolResultError, type ToolStep } from 'hookbus/host';
import { NO_RESULT } from 'hookbus/internal/engine';
import { isSame } from 'hookbus/internal/values';
import { traceToolRun } from 'hookbus/telemetry';
import type { Run } from './run.js';
import { lastOf, parserOf, plainOutput } from './sdk-tool.js';
import type { SdkTool, ToolContexts } from './sdk-types.js';
import { fromToolOutput, toToolOutput } from './tool-output.js';

/** What a tool's own code made, which the caller gets if the hooks leave its content alone. */
type Ran = { output: unknown; content: ToolResultBlock[] } | { error: unknown };

/**
 * The tools of one call. The SDK is given stand-ins, which only report what came of a batch. The real tools are run by
 * the engine alone, so nothing that the SDK is told or tricked into can reach them.
 */
export class Tools {
  /** The batch of the latest reply. */
  batch: ToolBatch | undefined;

  readonly #parsers: Map<string, ParseInput | undefined>;
  /** By `toolUseId`, what a tool's schema last made of that call's input. */
  readonly #parsed = new Map<string, { value: unknown }>();
  readonly #ran = new Map<string, Ran>();
  #finishing: Promise<void> | undefined;
  #messages: ModelMessage[] | undefined;
  #replaysApprovals = false;

  constructor(
    private readonly run: Run,
    readonly given: ToolSet,
    readonly contexts: ToolContexts,
  ) {
    this.#parsers = new Map(Object.entries(given).map(([name, tool]) => [name, parserOf(name, tool)]));
  }

  get standIns(): ToolSet {
    return Object.fromEntries(Object.entries(this.given).map(([name, tool]) => [name, this.#standIn(tool)]));
  }

  /** The conversation as the hooks left it, without the reply whose calls are being made. */
  get messages(): ModelMessage[] {
    this.#messages ??= this.run.content.toMessages(this.run.conversation.history.slice(0, -1));
    return this.#messages;
  }

  /** Judges the calls of the last message. A pause, or a hook's failure, ends the batch at once. */
  async judge(): Promise<void> {
    const { invocation } = this.run;
    this.#ran.clear();
    this.#parsed.clear();
    this.#messages = undefined;
    this.#finishing = undefined;
    this.#replaysApprovals = false;
    this.batch = await invocation.tools({ get: (name, toolUseId) => this.#forEngine(name, toolUseId) });
    if (this.batch.verdict === 'paused' || invocation.stopped) await this.finish();
  }

  /** Runs what the batch allows, once. The SDK doesn't ask for a call to a tool that it doesn't know, so others call this too. */
  async finish(): Promise<void> {
    this.#finishing ??= this.batch?.run((call, step) => this.#runTool(call, step), traceToolRun);
    await this.#finishing;
  }

  /** Messages that make the SDK report the results of a resumed batch before its first step, as its own approvals do. */
  replayApprovals(): ModelMessage[] {
    this.#replaysApprovals = true;
    const calls = toolUsesOf(this.run.conversation.history.at(-1)).filter(({ name }) => this.#parsers.has(name));
    const requests = calls.flatMap(({ toolUseId: toolCallId, name, input }) => [
      { type: 'tool-call', toolCallId, toolName: name, input } as const,
      { type: 'tool-approval-request', approvalId: toolCallId, toolCallId } as const,
    ]);
    const responses = calls.map(
      ({ toolUseId }) => ({ type: 'tool-approval-response', approvalId: toolUseId, approved: true }) as const,
    );
    return [
      { role: 'assistant', content: requests },
      { role: 'tool', content: responses },
    ];
  }

  /** Once the SDK has begun its steps, it is to raise no approval of its own. */
  endReplay(): void {
    this.#replaysApprovals = false;
  }

  /** The value that a call's tool would get, with its dates and instances. Missing if there is no tool, or the input doesn't fit. */
  inputOf({ toolUseId, name, input }: ToolUse): { value: unknown } | undefined {
    if (!this.#parsers.has(name)) return undefined;
    return this.#parsers.get(name) ? this.#parsed.get(toolUseId) : { value: input };
  }

  /** What a tool's functions get beside its input. */
  async optionsFor(name: string, toolCallId: string) {
    const { experimental_context, experimental_sandbox, toolsContext } = this.contexts;
    const { contextSchema } = this.given[name] as { contextSchema?: SdkTool['inputSchema'] };
    const checked = contextSchema && (await ai.asSchema(contextSchema).validate?.(toolsContext?.[name]));
    if (checked && !checked.success) throw checked.error;
    const context = checked ? checked.value : toolsContext?.[name];
    const { messages, run } = this;
    return { toolCallId, messages, abortSignal: run.signal, experimental_context, experimental_sandbox, context };
  }

  #forEngine(name: string, toolUseId: string): { parse?: ParseInput } | undefined {
    const parse = this.#parsers.get(name);
    if (!parse) return this.#parsers.has(name) ? {} : undefined;
    return {
      parse: async (input) => {
        const value = await parse(input);
        this.#parsed.set(toolUseId, { value });
        return value;
      },
    };
  }

  #standIn(tool: SdkTool): SdkTool {
    const { onInputStart: _start, onInputDelta: _delta, onInputAvailable: _available, ...description } = tool;
    return {
      ...description,
      // The engine applies the schema, once, after the hooks' edits.
      inputSchema: ai.jsonSchema(() => ai.asSchema(tool.inputSchema).jsonSchema),
      // The SDK takes an approval only for a tool that says it needs one.
      needsApproval: () => this.#replaysApprovals,
      execute: async (_input: unknown, { toolCallId, abortSignal }) => {
        await this.run.within(abortSignal, () => this.finish());
        return this.#report(toolCallId);
      },
      toModelOutput: ({ toolCallId }: { toolCallId: string }) => toToolOutput(this.#resultOf(toolCallId)),
    } as SdkTool;
  }

  async #runTool({ name, toolUseId, input: judged, parsed }: AllowedCall, step: ToolStep): Promise<ToolResultBlock[]> {
    const tool = this.given[name] as SdkTool;
    const input = parsed && 'value' in parsed ? parsed.value : judged;
    // An output with toModelOutput has parts that no hook sees, so it stays here if a hook judges results.
    const mayShow = !tool.toModelOutput || step.streamsLive;
    this.#ran.delete(toolUseId);
    try {
      const options = await this.optionsFor(name, toolUseId);
      await tool.onInputAvailable?.({ ...options, input });
      const output = await lastOf(tool.execute?.(input as never, options));
      const forModel = await tool.toModelOutput?.({ toolCallId: toolUseId, input, output } as never);
      const { content, status } = fromToolOutput(forModel ?? plainOutput(output));
      if (status === 'error') throw new ToolResultError('The tool answered with an error.', content);
      if (mayShow) this.#ran.set(toolUseId, { output, content });
      return content;
    } catch (error) {
      this.#ran.set(toolUseId, { error });
      throw error;
    }
  }

  #report(toolCallId: string): unknown {
    const result = this.#resultOf(toolCallId);
    const ran = this.#ran.get(toolCallId);
    const { type, value } = toToolOutput(result) as { type: string; value: unknown };
    if (result.status !== 'error') {
      return ran && 'output' in ran && isSame(ran.content, result.content) ? ran.output : value;
    }
    const thrown = ran && 'error' in ran && ran.error;
    if (thrown instanceof Error && thrown.message === textOf(result)) throw thrown;
    throw new Error(type === 'error-json' ? JSON.stringify(value) : String(value));
  }

  /** As the conversation holds it, since a hook on MessageAdded may have edited it. */
  #resultOf(toolUseId: string): ToolResult {
    const step = this.batch?.steps.find(({ requested }) => requested.toolUseId === toolUseId);
    if (!step) return { toolUseId, status: 'error', content: [{ text: NO_RESULT.notRun }] };
    const results = this.run.conversation.history.findLast(({ content }) => content.some((block) => block.toolResult));
    return results?.content.find((block) => block.toolResult?.toolUseId === toolUseId)?.toolResult ?? step.result;
  }
}
