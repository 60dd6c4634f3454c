import { type Context, context } from '@opentelemetry/api';

export interface OpenSpan<T> {
  /** Makes the span the parent of whatever is started in it. */
  readonly context: Context;
  readonly end: (result: T) => void;
  readonly fail: (error: unknown) => void;
}

/** Holds open a span that is made to wrap a promise, as Strands does the work between our callbacks. */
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
