import type { ChildProcess } from 'node:child_process';

type Methods = Record<string, (...args: never[]) => unknown>;
type Envelope = { id: number; method: string; args: never[] } | { id: number; error?: unknown };

/** Serves `own` over a process's IPC channel, and returns a way to call the methods of the other end. */
export function openChannel<Theirs extends Methods>(peer: ChildProcess | NodeJS.Process, own: Methods) {
  const waiting = new Map<number, (error?: unknown) => void>();
  let lastId = 0;
  // A send fails only when the other end is gone, which `disconnect` reports.
  const send = (envelope: object) => (peer as ChildProcess).send(envelope, () => {});

  async function answer(id: number, run: () => unknown): Promise<void> {
    const [ending] = await Promise.allSettled([Promise.resolve().then(run)]);
    send({ id, error: ending.status === 'rejected' ? ending.reason : undefined });
  }

  peer.on('message', (envelope: Envelope) => {
    if ('method' in envelope) void answer(envelope.id, () => own[envelope.method](...envelope.args));
    else waiting.get(envelope.id)?.(envelope.error);
  });
  peer.on('disconnect', () => {
    for (const settle of waiting.values()) settle(new Error('The other process has gone.'));
  });

  return <Name extends keyof Theirs>(method: Name, ...args: Parameters<Theirs[Name]>) =>
    new Promise<void>((resolve, reject) => {
      const id = ++lastId;
      waiting.set(id, (error) => {
        waiting.delete(id);
        if (error) reject(error);
        else resolve();
      });
      send({ id, method, args });
    });
}
