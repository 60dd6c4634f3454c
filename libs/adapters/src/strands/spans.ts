import { type Context, context } from '@opentelemetry/api';
import type * as strands from '@strands-agents/sdk';
import { untilAborted } from 'hookbus/internal/async';
import { openSpan } from '../open-span.js';
import { describeError } from './model-terms.js';

export type Streamed<Result> = AsyncGenerator<strands.AgentStreamEvent, Result, undefined>;

/** Passes on the events of a Strands stage, under a span. An abort ends it even if the stage ignores its signal. */
export async function* stepThrough<Result>(
  { signal, span: parent }: { signal: AbortSignal; span: { context: Context } },
  stage: Streamed<Result>,
  trace: (work: () => Promise<Result>) => Promise<unknown>,
  passes: (event: strands.AgentStreamEvent) => boolean,
): Streamed<Result> {
  const span = context.with(parent.context, () => openSpan(trace));
  const advance = () => context.with(span.context, () => stage.next());
  try {
    for (;;) {
      signal.throwIfAborted();
      const step = await untilAborted(signal, advance());
      if (step.done) {
        span.end(step.value);
        return step.value;
      }
      if (passes(step.value)) yield step.value;
    }
  } catch (error) {
    if (!signal.aborted) span.fail(describeError(error));
    throw signal.aborted ? signal.reason : error;
  } finally {
    // The span is still open only after an abort, or if the caller has left the stream.
    span.fail({ code: 'aborted' });
    // This is not awaited, as it queues behind a step that may never end.
    stage.return(undefined as never).catch(() => {});
  }
}
