import type { HookProvider } from 'hookbus';
import { serveHooks, type Worker } from 'hookbus/bus';
import type { Probe } from '../../../libs/testing/src/conformance/journal.js';
import { openChannel } from './channel.js';

/** One process of a `WorkerPool`. It runs the built libraries, as a user's worker would. */

const { module, servers, index, processes } = JSON.parse(process.argv[2]);
const { providersFor }: { providersFor: (key: unknown, probe: Probe) => HookProvider[] } = await import(module);
const workers = new Map<string, Worker[]>();

const methods = {
  async serve(namespace: string, key: unknown): Promise<void> {
    const probe: Probe = {
      note: (value) => call('note', namespace, value),
      until: (cue) => call('until', namespace, cue),
    };
    const share = providersFor(key, probe).filter((_, position) => position % processes === index);
    const serving = share.map((provider) => serveHooks(provider, { servers, namespace, drainMs: 0 }));
    workers.set(namespace, await Promise.all(serving));
  },
  async close(namespace: string): Promise<void> {
    await Promise.all(workers.get(namespace)?.map((worker) => worker.close()) ?? []);
    workers.delete(namespace);
  },
};

/** What this process may ask of its pool. */
export type PoolMethods = {
  ready(): void;
  note(namespace: string, value: unknown): unknown;
  until(namespace: string, cue: string): unknown;
};

export type WorkerMethods = typeof methods;

process.on('disconnect', () => process.exit());
const call = openChannel<PoolMethods>(process, methods);
await call('ready');
