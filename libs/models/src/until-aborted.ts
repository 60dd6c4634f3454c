import { addAbortListener } from 'node:events';

/** Rejects with the signal's reason as soon as it aborts, even if `work` takes no notice. */
export async function untilAborted<T>(signal: AbortSignal, work: () => T | Promise<T>): Promise<T> {
  signal.throwIfAborted();
  let listener: Disposable | undefined;
  const aborted = new Promise<never>((_, reject) => {
    listener = addAbortListener(signal, () => reject(signal.reason));
  });
  try {
    return await Promise.race([aborted, (async () => work())()]);
  } finally {
    listener?.[Symbol.dispose]();
  }
}
