import type * as strands from '@strands-agents/sdk';
import type { ErrorInfo, StepOutcome, ToolUse } from 'hookbus';
import type { JudgedCall } from 'hookbus/internal/approvals';
import type { Step } from 'hookbus/internal/chain';
import { toErrorInfo, toolResultSchema } from 'hookbus/internal/events';
import { admit, copy, InvalidValue, isPlainObject, TooManyValues } from 'hookbus/internal/values';
import { traceToolRun } from 'hookbus/telemetry';
import { asCallersState } from './caller.js';
import { fromStrandsResult } from './content.js';
import { describeError } from './model-terms.js';
import type { Run } from './run.js';
import { stepThrough } from './step-through.js';
import { errorResult, NO_RESULT } from './tool-results.js';
import { withParsedInput } from './tool-schema.js';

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

interface Call {
  readonly toolUse: ToolUse;
  readonly requestedTool: string;
}

/** A hook may reroute a call to a hidden tool. The model may not ask for one, or learn that it exists. */
function isHidden({ offeredTools, agent }: Run, { toolUse, requestedTool }: Call): boolean {
  if (offeredTools?.includes(requestedTool) !== false) return false;
  return toolUse.name === requestedTool || agent.toolRegistry.get(requestedTool) !== undefined;
}

/** The tool that this call would run. `selected` is the one that Strands has chosen, if it has got that far. */
export function toolFor(run: Run, call: Call, selected: strands.Tool | undefined): strands.Tool | undefined {
  if (isHidden(run, call)) return undefined;
  return selected?.name === call.toolUse.name ? selected : run.agent.toolRegistry.get(call.toolUse.name);
}

/** Runs a call that its hooks have passed. It throws only what Strands' own interrupts throw. */
export async function* runTool(
  run: Run,
  { call, next }: ToolStage,
  { before: { fields, parsed }, step }: { before: JudgedCall; step: Step },
): AsyncGenerator<strands.AgentStreamEvent, Report, undefined> {
  const { toolUse, requestedTool } = fields;
  const { toolUseId, name } = toolUse;
  const refused = (code: string, message: string): Report => ({
    outcome: 'error',
    result: errorResult(toolUseId, message),
    error: { name: 'ToolError', code, message },
  });

  const tool = toolFor(run, fields, call.tool);
  if (!tool) {
    const missing = isHidden(run, fields) ? requestedTool : name;
    return refused('unknown_tool', `There is no tool named ${JSON.stringify(missing)}.`);
  }
  if (!isPlainObject(call.toolUse.input)) return refused('invalid_input', "A tool's input must be a JSON object.");

  const span = run.openSpan<void>((work) => traceToolRun(toolUse, work));
  let failure: unknown = { name: 'AbortError' };
  try {
    const stage = next({
      ...call,
      tool: parsed ? withParsedInput(tool, parsed) : tool,
      toolUse: copy(toolUse) as strands.ToolUseData,
      invocationState:
        'approver' in run.start ? asCallersState(call.invocationState, run.context) : call.invocationState,
    });
    // No hook can judge what a tool streams while it runs, so it is dropped if one is waiting to judge the result.
    const flows = !run.chain.holdsStream('AfterToolCall', step);
    const { result } = yield* stepThrough(stage, run.signal, span.context, () => flows);
    admit(toolResultSchema, { ...fromStrandsResult(result), toolUseId });
    failure = result.status === 'error' && (result.error ?? ERROR_RESULT);
    if (!failure) return { outcome: 'ok', result, ran: true };
    return { outcome: 'error', result, error: toErrorInfo(failure), ran: true };
  } catch (thrown) {
    failure = thrown;
    if (thrown instanceof InvalidValue) {
      const text = `The tool ran, but its result can't be used: ${thrown.message}.`;
      return { ...refused(thrown instanceof TooManyValues ? 'too_large' : 'invalid_result', text), ran: true };
    }
    if (!run.signal.aborted) throw thrown;
    const error = describeError(run.signal.reason, run.signal);
    return { outcome: 'error', result: errorResult(toolUseId, NO_RESULT.unknown), error, ran: true };
  } finally {
    if (failure) span.fail(failure);
    else span.end();
  }
}
