import type { HookProvider } from 'hookbus';
import { checkSetup } from 'hookbus/host';
import { Connection } from '../connection.js';
import { describeProvider } from '../wire/describe-provider.js';
import { type WorkerOptions, workerOptionsSchema } from './options.js';
import { Worker } from './worker.js';

/** Serves a provider's hooks to every agent on the bus. Resolves once they bind new invocations. */
export async function serveHooks(provider: HookProvider, options: WorkerOptions = {}): Promise<Worker> {
  checkSetup("The worker's configuration", workerOptionsSchema, options as unknown);
  const { hooks, manifest } = describeProvider(provider, { candidate: options.shadow });
  const connection = await Connection.open(`hookbus worker ${manifest.address}`, options);
  const worker = new Worker(connection, manifest, hooks, options);
  await worker.ready;
  return worker;
}
