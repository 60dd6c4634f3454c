import { type Context, context } from '@opentelemetry/api';
import type * as strands from '@strands-agents/sdk';
import { untilAborted } from 'hookbus/internal/async';

export type Streamed<Result> = AsyncGenerator<strands.AgentStreamEvent, Result, undefined>;

/** Passes on the events of a Strands stage, under a span. An abort ends it even if the stage ignores its signal. */
export async function* stepThrough<Result>(
  stage: Streamed<Result>,
  signal: AbortSignal,
  span: Context,
  passes: () => boolean,
): Streamed<Result> {
  try {
    for (;;) {
      signal.throwIfAborted();
      const step = await untilAborted(
        signal,
        context.with(span, () => stage.next()),
      );
      if (step.done) return step.value;
      if (passes()) yield step.value;
    }
  } finally {
    // Not awaited, as it queues behind a step that may never end.
    stage.return(undefined as never).catch(() => {});
  }
}
