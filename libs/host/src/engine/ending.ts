import { HookError, type Message, type StepOutcome } from 'hookbus';
import { isPlainObject } from 'hookbus/internal/values';
import { assistantMessage, type InvocationState } from './state.js';

/** How an invocation comes to its result or its error. */

/** Why an invocation ends, if the engine can't know: an error, or a last message that the host itself has chosen. */
export type EndReason = Failed | LastMessage;

export type Failed = { readonly error: unknown };
type LastMessage = { readonly message: Message; readonly stopReason: string };

export function readEndReason(given: EndReason | undefined): { failed?: Failed; chosen?: LastMessage } {
  if (given === undefined) return {};
  if (isPlainObject(given) && 'stopReason' in given) return { chosen: given };
  // A host that passes its error bare still means that error.
  return { failed: isPlainObject(given) && 'error' in given ? given : { error: given } };
}

/** Gives the invocation a result if it has none, or returns the error that it ends in. */
export function settleResult(
  state: InvocationState,
  { failed, chosen }: ReturnType<typeof readEndReason>,
): Failed | undefined {
  if (failed) return failed;
  if (state.chain.failure) return { error: state.chain.failure };
  if (state.result) return undefined;
  if (!chosen && state.signal.aborted) return { error: state.signal.reason };
  if (!chosen && state.lastStepFailure) return state.lastStepFailure;
  state.finish(chosen?.message ?? assistantMessage(''), chosen?.stopReason ?? 'end_turn');
  return undefined;
}

export function outcomeOf({ refusal, conversation }: InvocationState, failed: Failed | undefined): StepOutcome {
  if (failed) return failed.error instanceof HookError ? 'hook_failed' : 'error';
  if (refusal) return 'cancelled';
  return conversation.pending ? 'interrupted' : 'ok';
}
