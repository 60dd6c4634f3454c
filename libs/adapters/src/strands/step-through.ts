import { type Context, context } from '@opentelemetry/api';
import { untilAborted } from 'hookbus/internal/async';

/** Passes on the events of a Strands stage, under a span. An abort ends it even if the stage ignores its signal. */
export async function* stepThrough<Event, Result>(
  stage: AsyncGenerator<Event, Result, undefined>,
  signal: AbortSignal,
  span: Context,
  passes: (event: Event) => boolean = () => true,
): AsyncGenerator<Event, Result, undefined> {
  try {
    for (;;) {
      signal.throwIfAborted();
      const step = await untilAborted(
        signal,
        context.with(span, () => stage.next()),
      );
      if (step.done) return step.value;
      if (passes(step.value)) yield step.value;
    }
  } finally {
    // Not awaited, as it queues behind a step that may never end.
    stage.return(undefined as never).catch(() => {});
  }
}
