import type * as strands from '@strands-agents/sdk';
import { AfterInvocationEvent, HookError, type InvocationResult, type Pending, textOf } from 'hookbus';
import type { Cancellation, Step } from 'hookbus/internal/chain';
import { CANCELLED } from 'hookbus/internal/loop-rules';
import { said } from './content.js';
import { describeError, fromStrandsStopReason } from './model-terms.js';
import type { Run } from './run.js';

/** Strands' AfterInvocation has neither the result nor the error, so they are pieced together on the way. */
export interface Ending {
  /** With `stopReason`, what the invocation ends in unless Strands goes on. */
  message?: strands.Message | undefined;
  stopReason?: string | undefined;
  /** A hook ended the turn, and gave no closing message. */
  withoutLastWord?: boolean;
  interrupted?: boolean;
  /** What the last model call threw. */
  error?: Error | undefined;
}

const STOPPED = {
  name: 'Error',
  code: 'stopped',
  message: 'Strands ended the invocation early: at a limit or a checkpoint, or because one of its own hooks threw.',
};

export function reasonOf({ reason = CANCELLED }: Cancellation): string {
  return reason;
}

/** Fires AfterInvocation and closes the chain. Returns a hook's failure, unless that would hide the model's error. */
export async function endInvocation(
  run: Run,
  step: Step,
  ending: Ending,
  pending: Pending | undefined,
): Promise<HookError | undefined> {
  const { chain, signal, span } = run;
  const result = ending.error || chain.failure ? undefined : resultOf(run, ending, pending);
  const error = ending.error ?? chain.failure ?? (signal.aborted ? signal.reason : STOPPED);
  const report = result
    ? ({ outcome: result.cancelledBy ? 'cancelled' : ending.interrupted ? 'interrupted' : 'ok', result } as const)
    : ({ outcome: error instanceof HookError ? 'hook_failed' : 'error', error: describeError(error, signal) } as const);
  try {
    await run.fire(AfterInvocationEvent, { ...report, history: run.transcript.read(), pending }, { step });
  } finally {
    await chain.close();
    if (result && !chain.failure) span.end(result);
    else span.fail(result ? chain.failure : error);
  }
  return ending.error && !(error instanceof HookError) ? undefined : chain.failure;
}

function resultOf(run: Run, ending: Ending, pending: Pending | undefined): InvocationResult | undefined {
  const { cancellation, transcript, usage } = run;
  const result = (last: strands.Message, stopReason: string): InvocationResult => {
    const message = transcript.view(last);
    return { text: textOf(message), message, stopReason, interrupts: [], usage };
  };
  if (cancellation) return { ...result(said(reasonOf(cancellation)), 'cancelled'), cancelledBy: cancellation.by };
  if (ending.interrupted) {
    return { ...result(transcript.ahead[0] ?? said(''), 'interrupt'), interrupts: pending?.interrupts ?? [] };
  }
  return ending.message && ending.stopReason
    ? result(ending.message, fromStrandsStopReason(ending.stopReason))
    : undefined;
}
