import { Session } from 'node:inspector/promises';

/** Loading grows the heap by a sixth of a worker's memory, which V8 may never hand back while the process is idle. */
export async function freeUnusedMemory(): Promise<void> {
  const session = new Session();
  session.connect();
  await session.post('HeapProfiler.collectGarbage');
  // This may still be inside the inspector's own callback, so the session ends a turn later.
  setImmediate(() => session.disconnect());
}
