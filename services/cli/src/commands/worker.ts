import { Command, Option } from 'commander';
import { type HealthFlags, serveUntilStopped, startHealthServer } from 'hookbus/internal/lifecycle';
import { examples } from 'hookbus/internal/terminal';
import { followPython } from '../follow-python.js';
import { freeUnusedMemory } from '../free-memory.js';
import { withHealthOptions } from '../options/health.js';
import { connectOptionsFrom, type NatsFlags, withNatsOptions } from '../options/nats.js';
import { type PythonFlags, withPythonOption } from '../options/python.js';
import { logReady, type ReleaseFlags, releaseOptionsFrom, withReleaseOptions } from '../options/release.js';
import { repeated } from '../options/repeated.js';
import { wholeNumber } from '../options/whole-number.js';

interface WorkerFlags extends NatsFlags, HealthFlags, PythonFlags, ReleaseFlags {
  readonly shadow?: boolean;
  readonly taken?: string[];
  readonly concurrency: number;
  readonly maxQueue: number;
  readonly cacheMib: number;
  readonly drainMs: number;
}

export function workerCommand(): Command {
  const count = (flags: string, description: string, variable: string, min: number, fallback: number) =>
    new Option(flags, description).env(variable).argParser(wholeNumber(min)).default(fallback);
  const command = new Command('worker')
    .summary('serve hooks to every agent on the bus')
    .description('Serves the hook providers that the files export. Start it again, anywhere, for another replica.')
    .argument('<files...>', 'TypeScript or JavaScript whose default export is a provider, or Python with a "provider"')
    .option('--shadow', 'run beside the live service of the same name, and enforce nothing')
    // For "hookbus dev", so that a saved file can't displace the service of another.
    .addOption(new Option('--taken <service>').argParser(repeated).hideHelp())
    .addOption(count('--concurrency <n>', 'how many hooks of a service run at once', 'HOOKBUS_CONCURRENCY', 1, 256))
    .addOption(count('--max-queue <n>', 'how many more may wait', 'HOOKBUS_MAX_QUEUE', 0, 1024))
    .addOption(
      count('--cache-mib <n>', 'how much of conversations a service keeps between turns', 'HOOKBUS_CACHE_MIB', 0, 64),
    )
    .addOption(count('--drain-ms <ms>', 'how long to serve open invocations on SIGTERM', 'HOOKBUS_DRAIN_MS', 0, 5000));
  return withNatsOptions(withHealthOptions(withReleaseOptions(withPythonOption(command))))
    .addHelpText(
      'after',
      examples(
        'hookbus worker sql-policy.ts',
        'hookbus worker sql-policy.ts --shadow',
        'hookbus worker hooks.py --python .venv/bin/python',
        'NATS_URL=nats://nats:4222 hookbus worker hooks/*.ts',
      ),
    )
    .action(work);
}

async function work(files: string[], given: WorkerFlags): Promise<void> {
  const { concurrency, maxQueue, cacheMib, drainMs, shadow, ...flags } = given;
  const [{ serveBuilds }, { startTelemetry }, { loadBuilds }, { createLogger }] = await Promise.all([
    import('hookbus/internal/worker'),
    import('hookbus/telemetry/sdk'),
    import('hookbus/internal/loader'),
    import('hookbus/internal/logger'),
  ]);
  const logger = createLogger();
  const options = { ...(await connectOptionsFrom(flags)), ...releaseOptionsFrom(flags), logger };
  const builds = await loadBuilds(files, { python: flags.python });
  const providers = builds.map(({ provider }) => provider);
  const services = providers.map(({ name }) => name);
  const clash = services.find((service) => flags.taken?.includes(service));
  if (clash) throw new Error(`Another file defines the service "${clash}". Give each provider its own name.`);
  const alone = providers.length === 1 ? providers[0] : undefined;
  const telemetry = await startTelemetry({
    serviceName: services.join('+'),
    serviceVersion: alone?.version,
    prometheus: flags.healthPort !== undefined,
  });
  const health = await startHealthServer(flags, { telemetry, logger });
  await freeUnusedMemory();

  const cacheBytes = cacheMib * 2 ** 20;
  const workers = await serveBuilds(builds, { ...options, concurrency, maxQueue, cacheBytes, drainMs, shadow });
  followPython(builds, workers, logger);
  health.started(
    () => workers.every(({ serving }) => serving),
    () => {
      if (builds.some(({ python }) => python?.isUp === false)) return 'Python is not running';
      return workers.some(({ standsBy }) => standsBy !== undefined) ? 'standing by' : undefined;
    },
  );
  const stopped = serveUntilStopped({
    logger,
    telemetry,
    async drain() {
      await Promise.all(workers.map((worker) => worker.close()));
      await Promise.all(builds.map(async ({ python }) => python?.stop()));
    },
  });
  logReady(logger, workers, { shadow, ...(!alone && { services }) });
  await stopped;
}
