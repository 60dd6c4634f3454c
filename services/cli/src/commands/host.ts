import { Command, Option } from 'commander';
import { type HealthFlags, serveUntilStopped, startHealthServer } from 'hookbus/internal/lifecycle';
import { examples } from 'hookbus/internal/terminal';
import { withHealthOptions } from '../options/health.js';
import { DEFAULT_HOST } from '../options/hosting.js';
import { connectOptionsFrom, type NatsFlags, withNatsOptions } from '../options/nats.js';
import { addIdentities, type SecurityFlags, securityOptionsFrom, withSecurityOptions } from '../options/security.js';
import { type ServedFlags, withServedOptions } from '../options/served.js';
import { wholeNumber } from '../options/whole-number.js';

interface HostFlags extends NatsFlags, HealthFlags, SecurityFlags, ServedFlags {
  readonly trust?: string[];
  readonly maxAttempts?: number;
  readonly maxFollowUps?: number;
}

export function hostCommand(): Command {
  const command = new Command('host')
    .summary('put an agent in any language on the bus, over gRPC')
    .description(
      'Serves the engine to agents that keep their own loop, such as Strands for Python. Run it beside them.',
    );
  withServedOptions(command, { port: 50052, portVariable: 'HOOKBUS_HOST_PORT' })
    .addOption(
      new Option('--trust <identities>', 'these callers may say whom they work for')
        .env('HOOKBUS_TRUST')
        .argParser(addIdentities),
    )
    .option('--max-attempts <count>', 'the most attempts at one call that hooks may ask for (10)', wholeNumber(1))
    .option('--max-follow-ups <count>', 'the most follow-up prompts in a row (10)', wholeNumber(0));
  return withNatsOptions(withHealthOptions(withSecurityOptions(command)))
    .addHelpText(
      'after',
      examples(
        'hookbus host --require sql-policy',
        'hookbus host --host 0.0.0.0 --tls-cert host.pem --tls-key host.key --tokens-file tokens.json',
      ),
    )
    .action(serve);
}

async function serve(flags: HostFlags): Promise<void> {
  // gRPC would print its own line before our message about a port in use.
  process.env.GRPC_VERBOSITY ??= 'NONE';
  const [{ connectBus }, { checkHostSecurity, serveHost }, { startTelemetry }, { createLogger }] = await Promise.all([
    import('hookbus/bus'),
    import('hookbus/internal/gateway/host'),
    import('hookbus/telemetry/sdk'),
    import('hookbus/internal/logger'),
  ]);
  const logger = createLogger();
  const access = { ...securityOptionsFrom(flags), host: flags.host || DEFAULT_HOST, trusted: flags.trust, logger };
  // Before NATS, whose absence would hide this fault.
  checkHostSecurity(access);

  const telemetry = await startTelemetry({ serviceName: 'hookbus-host', prometheus: flags.healthPort !== undefined });
  const health = await startHealthServer(flags, { telemetry, logger });
  const { port, require, allow, drainMs, maxAttempts, maxFollowUps, promptDuringPause } = flags;
  const bus = await connectBus({ ...(await connectOptionsFrom(flags)), require, allow });
  const server = await serveHost(
    { bus, maxAttempts, maxFollowUps, promptDuringPause, pendingWriters: flags.pendingWriter },
    { ...access, port, drainMs, isConnected: () => bus.connected },
  );
  health.started(() => server.ready);

  const stopped = serveUntilStopped({ logger, telemetry, drain: () => server.close().then(() => bus.close()) });
  logger.info({ address: server.address }, 'listening');
  await stopped;
}
