import { Readable } from 'node:stream';

/** `stream()` for an agent whose `send` reports progress to a callback. */
export async function* streamOf(
  send: (signal: AbortSignal, onProgress: (event) => void) => Promise<any>,
  given?: AbortSignal,
) {
  const events = new Readable({ objectMode: true, read() {} });
  const left = new AbortController();
  const running = send(AbortSignal.any([left.signal, given ?? left.signal]), (event) => events.push(event));
  const ended = Promise.allSettled([running]).then(() => events.push(null));
  try {
    yield* events;
  } finally {
    left.abort();
    await ended;
  }
  yield { type: 'result' as const, result: await running };
  return running;
}

export const contentOf = (prompt) => (typeof prompt === 'string' ? [{ text: prompt }] : [...prompt]);
