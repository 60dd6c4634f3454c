import type * as strands from '@strands-agents/sdk';
import type { ErrorInfo, StepOutcome, ToolUse } from 'hookbus';
import { admit, copy, InvalidValue, isPlainObject, toErrorInfo, toolResultSchema } from 'hookbus/host';
import { traceToolRun } from 'hookbus/telemetry';
import { fromStrandsResult } from './content.js';
import { describeError } from './model-terms.js';
import type { Run } from './run.js';
import { stepThrough } from './step-through.js';
import { errorResult, NO_RESULT } from './tool-results.js';

/** Strands' way into a tool, past all its other hooks and middleware. */
export interface ToolStage {
  readonly call: strands.ExecuteToolContext;
  readonly next: strands.MiddlewareNextOf<typeof strands.ExecuteToolStage>;
}

export interface Report {
  readonly outcome: StepOutcome;
  readonly result: strands.ToolResultBlock;
  readonly error?: ErrorInfo;
  /** Whether the tool's own code may have run. */
  readonly ran?: boolean;
}

const ERROR_RESULT = { name: 'ToolError', message: 'The tool answered with an error.' };

/** Runs a call that its hooks have passed. It throws only what Strands' own interrupts throw. */
export async function* runTool(
  run: Run,
  { call, next }: ToolStage,
  { toolUse, requestedTool }: { toolUse: ToolUse; requestedTool: string },
): AsyncGenerator<strands.AgentStreamEvent, Report, undefined> {
  const { toolUseId, name } = toolUse;
  const refused = (code: string, message: string): Report => ({
    outcome: 'error',
    result: errorResult(toolUseId, message),
    error: { name: 'ToolError', code, message },
  });

  // A hook may reroute a call to a hidden tool. The model may not ask for one, or learn that it exists.
  const hidden =
    run.offeredTools?.includes(requestedTool) === false &&
    (name === requestedTool || run.agent.toolRegistry.get(requestedTool));
  const tool = call.tool?.name === name ? call.tool : run.agent.toolRegistry.get(name);
  if (hidden || !tool)
    return refused('unknown_tool', `There is no tool named ${JSON.stringify(hidden ? requestedTool : name)}.`);
  if (!isPlainObject(call.toolUse.input)) return refused('invalid_input', "A tool's input must be a JSON object.");

  const span = run.openSpan<void>((work) => traceToolRun(toolUse, work));
  let failure: unknown = { name: 'AbortError' };
  try {
    const stage = next({ ...call, tool, toolUse: copy(toolUse) as strands.ToolUseData });
    const { result } = yield* stepThrough(stage, run.signal, span.context);
    admit(toolResultSchema, { ...fromStrandsResult(result), toolUseId });
    failure = result.status === 'error' && (result.error ?? ERROR_RESULT);
    if (!failure) return { outcome: 'ok', result, ran: true };
    return { outcome: 'error', result, error: toErrorInfo(failure), ran: true };
  } catch (thrown) {
    failure = thrown;
    if (thrown instanceof InvalidValue) {
      const text = `The tool ran, but its result can't be used: ${thrown.message}.`;
      return { ...refused('invalid_result', text), ran: true };
    }
    if (!run.signal.aborted) throw thrown;
    const error = describeError(run.signal.reason, run.signal);
    return { outcome: 'error', result: errorResult(toolUseId, NO_RESULT.unknown), error, ran: true };
  } finally {
    if (failure) span.fail(failure);
    else span.end();
  }
}
