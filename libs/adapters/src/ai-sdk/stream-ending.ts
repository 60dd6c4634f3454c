import type { StreamTextTransform, TextStreamPart, ToolSet } from 'ai';
import type { Run } from './run.js';
import type { CallOptions } from './sdk-types.js';
import { RESET } from './shown-reply.js';

type Part = TextStreamPart<ToolSet>;

/**
 * Ends the invocation before the stream of `streamText` does. The SDK reports an error as a part, after which
 * `textStream` ends quietly and `text` may resolve, so a hook's failure breaks the stream instead.
 */
export function streamEnding(run: Run, onError: CallOptions['onError']): StreamTextTransform<ToolSet> {
  let stepStart: Part | undefined;

  async function endAt(part: Part): Promise<void> {
    if (part.type === 'finish') await run.end();
    else if (part.type === 'error') await run.end({ error: part.error });
    else await run.end({ error: run.signal.reason ?? new DOMException('The call timed out.', 'TimeoutError') });
  }

  return () =>
    new TransformStream<Part, Part>({
      async transform(part, controller) {
        if (part.type === 'start-step') stepStart = part;
        if (part.type === 'finish' || part.type === 'error' || part.type === 'abort') {
          // The SDK has told the caller of any other error, in its own way.
          await endAt(part).catch(() => {});
          const { failure } = run.invocation;
          if (failure) {
            await onError?.({ error: failure });
            throw failure;
          }
        }
        // When a step starts again, the SDK forgets what it had recorded of it.
        controller.enqueue(part.type === 'source' && part.id === RESET.id && stepStart ? stepStart : part);
      },
    });
}
