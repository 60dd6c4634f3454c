import { type ErrorInfo, HookbusError, type StepOutcome, type ToolResult, type ToolResultBlock } from 'hookbus';
import { toolResultSchema } from 'hookbus/internal/events';
import { InvalidValue, TooManyValues, validatedCopy } from 'hookbus/internal/values';
import type { InvocationState } from './state.js';
import { errorResult, NO_RESULT } from './tool-results.js';

/** What came of running a tool: its content, what it threw, or both if it answered with an error. */
export type ToolOutcome =
  { readonly content: ToolResultBlock[]; readonly error?: unknown } | { readonly error: unknown };

/** Thrown by a tool whose error has content. That becomes the result, where hooks can redact it, and the message doesn't. */
export class ToolResultError extends HookbusError<'tool_error'> {
  override readonly name = 'ToolResultError';

  constructor(
    message: string,
    readonly content: ToolResultBlock[],
  ) {
    super('tool_error', message);
  }
}

/** What AfterToolCall says about an attempt. */
export interface ToolReport {
  readonly outcome: StepOutcome;
  readonly result: ToolResult;
  readonly error?: ErrorInfo;
  /** Missing if the tool did not run. */
  readonly durationMs?: number;
}

/** Whatever went wrong becomes an error result for the model. */
export function reportOn(state: InvocationState, toolUseId: string, outcome: ToolOutcome): ToolReport {
  if (outcome.error instanceof ToolResultError) outcome = { content: outcome.error.content, error: outcome.error };
  try {
    if (!('content' in outcome) || (outcome.content === undefined && outcome.error)) throw outcome.error;
    const { content, error } = outcome;
    const result = validatedCopy(toolResultSchema, { toolUseId, status: error ? 'error' : 'success', content });
    return error ? { outcome: 'error', result, error: state.describeError(error) } : { outcome: 'ok', result };
  } catch (thrown) {
    if (thrown instanceof InvalidValue) {
      const code = thrown instanceof TooManyValues ? 'too_large' : 'invalid_result';
      return toolError(toolUseId, code, `The tool ran, but its result can't be used: ${thrown.message}.`);
    }
    const error = state.describeError(thrown);
    const text = error.code === 'aborted' ? NO_RESULT.unknown : error.message || error.name;
    return { outcome: 'error', result: errorResult(toolUseId, text), error };
  }
}

/** An error that the engine itself has found with a call. */
export function toolError(toolUseId: string, code: string, message: string): ToolReport {
  return { outcome: 'error', result: errorResult(toolUseId, message), error: { name: 'ToolError', code, message } };
}
