import type { ErrorInfo, ToolResult, ToolUse } from 'hookbus';
import type { JudgedCall, ParseInput } from 'hookbus/internal/approvals';
import { untilAborted } from 'hookbus/internal/async';
import { toolResultSchema } from 'hookbus/internal/events';
import { describeError, NO_RESULT } from 'hookbus/internal/loop-rules';
import { admit, copy, InvalidValue } from 'hookbus/internal/values';
import { traceToolRun } from 'hookbus/telemetry';
import type { Tool } from '../tool.js';
import type { Run } from './run.js';
import type { Batch } from './tool-batch.js';
import { errorResult } from './tool-results.js';

interface Performed {
  readonly result: ToolResult;
  readonly error?: ErrorInfo;
  /** Whether the tool's own code may have run. */
  readonly ran: boolean;
}

interface Call {
  readonly toolUse: ToolUse;
  readonly requestedTool: string;
}

/** A hook may reroute a call to a hidden tool. The model may not ask for one, or learn that it exists. */
function isHidden({ tools }: Run, { offeredTools }: Batch, requestedTool: string): boolean {
  return tools.has(requestedTool) && !offeredTools.includes(requestedTool);
}

function toolFor(run: Run, batch: Batch, { toolUse, requestedTool }: Call): Tool | undefined {
  return isHidden(run, batch, requestedTool) ? undefined : run.tools.get(toolUse.name);
}

/** The schema of the tool that this call will run, if it will run one. */
export function parserFor(run: Run, batch: Batch, call: Call): ParseInput | undefined {
  return Object.hasOwn(batch.unreadableInputs, call.toolUse.toolUseId) ? undefined : toolFor(run, batch, call)?.parse;
}

/** Runs a call that its hooks have passed. Whatever goes wrong becomes an error result for the model. */
export async function runTool(run: Run, batch: Batch, { fields, unparsed, parsed }: JudgedCall): Promise<Performed> {
  const { chain, signal } = run;
  const { unreadableInputs } = batch;
  const { toolUse, requestedTool } = fields;
  const { toolUseId, name } = toolUse;
  const refused = (code: string, message: string): Performed => ({
    result: errorResult(toolUseId, message),
    error: { name: 'ToolError', code, message },
    ran: false,
  });

  const tool = toolFor(run, batch, fields);
  if (!tool) {
    const missing = isHidden(run, batch, requestedTool) ? requestedTool : name;
    return refused('unknown_tool', `There is no tool named ${JSON.stringify(missing)}.`);
  }
  if (Object.hasOwn(unreadableInputs, toolUseId))
    return refused('invalid_input', unreadableInputs[toolUseId] as string);

  try {
    const content = await traceToolRun(toolUse, async () => {
      if (parsed && 'error' in parsed) throw parsed.error;
      const context = { toolUseId, context: copy(chain.context), signal };
      return untilAborted(signal, tool.run(copy(unparsed.input), context, parsed));
    });
    return { result: admit(toolResultSchema, { toolUseId, status: 'success', content }), ran: true };
  } catch (thrown) {
    const error = describeError(thrown, signal);
    let text = error.message || error.name;
    if (error.code === 'aborted') text = NO_RESULT.unknown;
    else if (thrown instanceof InvalidValue) text = `The tool ran, but its result can't be used: ${text}.`;
    return {
      result: errorResult(toolUseId, text),
      error,
      ran: !(parsed && 'error' in parsed) && error.name !== 'ToolInputError',
    };
  }
}
