import { type Context, context } from '@opentelemetry/api';
import type { InvocationContext, InvocationResult } from 'hookbus';
import type { Start } from 'hookbus/host';
import { traceInvocation } from 'hookbus/telemetry';

export interface OpenSpan<T> {
  /** Makes the span the parent of whatever is started in it. */
  readonly context: Context;
  readonly end: (result: T) => void;
  readonly fail: (error: unknown) => void;
}

/** Holds open a span that is made to wrap a promise, as a framework does the work between our callbacks. */
export function openSpan<T>(trace: (work: () => Promise<T>) => Promise<unknown>): OpenSpan<T> {
  let span!: OpenSpan<T>;
  const work = () =>
    new Promise<T>((end, fail) => {
      span = { context: context.active(), end, fail };
    });
  // The span records the error. Whoever called fail() deals with it.
  trace(work).catch(() => {});
  return span;
}

/** An invocation's root span, and the instruments to begin it with. */
export function openInvocationSpan(
  sender: InvocationContext,
  model: { modelId: string; provider: string },
): { span: OpenSpan<InvocationResult>; instruments: Start['instruments'] } {
  let given: Start['instruments'];
  const span = openSpan<InvocationResult>((work) =>
    traceInvocation(sender, model, (instruments) => {
      given = instruments;
      return work();
    }),
  );
  // A framework calls us under its own spans, so each event is put back under ours.
  const instruments: Start['instruments'] = {
    ...given,
    event: (name, run) => context.with(span.context, () => given?.event?.(name, run) ?? run()),
  };
  return { span, instruments };
}
