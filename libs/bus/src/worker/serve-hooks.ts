import { type HookProvider, SetupError } from 'hookbus';
import { checkSetup } from 'hookbus/internal/setup';
import { Connection } from '../connection.js';
import { describeProvider } from '../wire/describe-provider.js';
import { asRelease } from '../wire/manifest.js';
import { releaseSchema, type WorkerOptions, workerOptionsSchema } from './options.js';
import { Worker } from './worker.js';

/** A provider, and a digest of the files that it was loaded from. The `release` option stands in for that. */
export interface Build {
  readonly provider: HookProvider;
  readonly contents?: string;
}

/**
 * Serves a provider's hooks to every agent on the bus. Resolves once they bind new invocations, or once it is settled
 * that this release stands by. The providers of a list become current together or not at all.
 */
export async function serveHooks(provider: HookProvider, options?: WorkerOptions): Promise<Worker>;
export async function serveHooks(providers: readonly HookProvider[], options?: WorkerOptions): Promise<Worker[]>;
export async function serveHooks(given: HookProvider | readonly HookProvider[], options: WorkerOptions = {}) {
  const workers = await serveBuilds(
    [given].flat().map((provider) => ({ provider })),
    options,
  );
  return Array.isArray(given) ? workers : (workers[0] as Worker);
}

/** `serveHooks` for the `hookbus` command, which knows the files. It is internal. */
export async function serveBuilds(builds: readonly Build[], given: WorkerOptions): Promise<Worker[]> {
  checkSetup("The worker's configuration", workerOptionsSchema, given as unknown);
  const options = { ...given, release: given.release ?? releaseInEnvironment() };
  const services = builds.map(({ provider, contents = '' }) => {
    const { hooks, manifest } = describeProvider(provider, { candidate: options.shadow });
    return { hooks, manifest: options.shadow ? manifest : asRelease(manifest, options.release ?? contents) };
  });
  const releases = Object.fromEntries(services.map(({ manifest }) => [manifest.service, manifest.release]));
  if (Object.keys(releases).length < services.length)
    throw new SetupError('Two of the providers have one name. Give each its own.');
  for (const { provider } of builds) await provider.warmUp?.();

  const workers: Worker[] = [];
  try {
    for (const { hooks, manifest } of services) {
      const { [manifest.service]: _own, ...companions } = releases;
      const connection = await Connection.open(`hookbus worker ${manifest.address}`, options);
      workers.push(new Worker(connection, { manifest, hooks, companions }, options));
    }
    await registerTogether(workers);
    return workers;
  } catch (error) {
    await Promise.all(workers.map((worker) => worker.close()));
    throw error;
  }
}

/** Otherwise a current release could live only in a process that never gets ready. */
async function registerTogether(workers: readonly Worker[]): Promise<void> {
  for (const worker of workers) await worker.prepare();
  // In one order, and with a fresh look at the others before each write. So when two processes start at once, the one
  // that loses the first service gives up the rest.
  for (const worker of workers.toSorted((a, b) => (a.service < b.service ? -1 : 1))) {
    const others = workers.filter((other) => other !== worker);
    await worker.register(async () => {
      const standingBy = await Promise.all(others.map((other) => other.wouldStandBy()));
      return others.find((_, index) => standingBy[index])?.service;
    });
  }
}

function releaseInEnvironment(): string | undefined {
  const release = process.env.HOOKBUS_RELEASE || undefined;
  checkSetup('HOOKBUS_RELEASE', releaseSchema.optional(), release);
  return release;
}
