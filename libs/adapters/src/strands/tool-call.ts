import { context as tracing } from '@opentelemetry/api';
import type * as strands from '@strands-agents/sdk';
import { type AllowedCall, ToolInputError, type ToolOutcome, type ToolStep } from 'hookbus/host';
import { isPlainObject, isSame } from 'hookbus/internal/values';
import { traceToolRun } from 'hookbus/telemetry';
import { asCallersState } from './caller.js';
import { signRefusal } from './cancelled-by.js';
import { fromStrandsResult, toStrandsResult } from './content.js';
import { openSpan } from './open-span.js';
import type { Run } from './run.js';
import { type Streamed, stepThrough } from './step-through.js';
import { withParsedInput } from './tool-schema.js';

/** Strands' way into a tool, past all its other hooks and middleware. */
export interface ToolStage {
  readonly call: strands.ExecuteToolContext;
  readonly next: strands.MiddlewareNextOf<typeof strands.ExecuteToolStage>;
}

const ERROR_RESULT = { name: 'ToolError', message: 'The tool answered with an error.' };

/** Runs a call that the engine has allowed. It throws only what Strands' own interrupts throw. */
export async function* runTool(
  run: Run,
  { call, next }: ToolStage,
  tool: strands.Tool,
  { toolUseId, name, input, parsed }: AllowedCall,
  streamsLive: boolean,
): Streamed<{ outcome: ToolOutcome; result?: strands.ToolResultBlock }> {
  if (!isPlainObject(call.toolUse.input)) {
    return { outcome: { error: new ToolInputError("A tool's input must be a JSON object.") } };
  }
  const toolUse = { toolUseId, name, input };
  const span = tracing.with(run.span.context, () => openSpan<void>((work) => traceToolRun(toolUse, work)));
  let error: unknown = { name: 'AbortError' };
  try {
    const stage = next({
      ...call,
      tool: parsed ? withParsedInput(tool, parsed) : tool,
      toolUse: toolUse as strands.ToolUseData,
      invocationState: run.resumed
        ? asCallersState(call.invocationState, run.invocation.context)
        : call.invocationState,
    });
    const { result } = yield* stepThrough(stage, run.signal, span.context, () => streamsLive);
    error = result.status === 'error' ? (result.error ?? ERROR_RESULT) : undefined;
    return { outcome: { content: fromStrandsResult(result).content, error }, result };
  } catch (thrown) {
    error = thrown;
    if (!run.signal.aborted) throw thrown;
    return { outcome: { error: run.signal.reason } };
  } finally {
    if (error) span.fail(error);
    else span.end();
  }
}

/** A step's result for Strands. If the hooks left `given` alone, it is that very block, which may carry the tool's error. */
export function resultOf({ result, cancelledBy }: ToolStep, given?: strands.ToolResultBlock): strands.ToolResultBlock {
  const unchanged = given && !cancelledBy && isSame(result, fromStrandsResult(given));
  return unchanged ? given : signRefusal(toStrandsResult(result), cancelledBy);
}
