import type { ErrorInfo, ToolResult, ToolUse } from 'hookbus';
import { admit, copy, describeError, InvalidValue, NO_RESULT, toolResultSchema, untilAborted } from 'hookbus/host';
import { traceToolRun } from 'hookbus/telemetry';
import type { Run } from './run.js';
import type { Batch } from './tool-batch.js';
import { errorResult } from './tool-results.js';

interface Performed {
  readonly result: ToolResult;
  readonly error?: ErrorInfo;
  /** Whether the tool's own code may have run. */
  readonly ran: boolean;
}

/** Runs a call that its hooks have passed. Whatever goes wrong becomes an error result for the model. */
export async function runTool(
  { tools, context, signal }: Run,
  { offeredTools, unreadableInputs }: Batch,
  { toolUse, requestedTool }: { toolUse: ToolUse; requestedTool: string },
): Promise<Performed> {
  const { toolUseId, name, input } = toolUse;
  const refused = (code: string, message: string): Performed => ({
    result: errorResult(toolUseId, message),
    error: { name: 'ToolError', code, message },
    ran: false,
  });

  // A hook may reroute a call to a hidden tool. The model may not ask for one, or learn that it exists.
  const hidden = tools.has(requestedTool) && !offeredTools.includes(requestedTool);
  const tool = hidden ? undefined : tools.get(name);
  if (!tool) return refused('unknown_tool', `There is no tool named ${JSON.stringify(hidden ? requestedTool : name)}.`);
  if (Object.hasOwn(unreadableInputs, toolUseId))
    return refused('invalid_input', unreadableInputs[toolUseId] as string);

  try {
    const content = await traceToolRun(toolUse, () =>
      untilAborted(signal, tool.run(copy(input), { toolUseId, context: copy(context), signal })),
    );
    return { result: admit(toolResultSchema, { toolUseId, status: 'success', content }), ran: true };
  } catch (thrown) {
    const error = describeError(thrown, signal);
    let text = error.message || error.name;
    if (error.code === 'aborted') text = NO_RESULT.unknown;
    else if (thrown instanceof InvalidValue) text = `The tool ran, but its result can't be used: ${text}.`;
    return { result: errorResult(toolUseId, text), error, ran: error.name !== 'ToolInputError' };
  }
}
