import { Command, Option } from 'commander';
import { type HealthFlags, serveUntilStopped, startHealthServer } from 'hookbus/internal/lifecycle';
import { examples } from 'hookbus/internal/terminal';
import { withHealthOptions } from '../options/health.js';
import { DEFAULT_HOST } from '../options/hosting.js';
import { type HttpFlags, withHttpOptions } from '../options/http.js';
import { connectOptionsFrom, type NatsFlags, withNatsOptions } from '../options/nats.js';
import { addIdentities, type SecurityFlags, securityOptionsFrom, withSecurityOptions } from '../options/security.js';
import { type ServedFlags, withServedOptions } from '../options/served.js';
import { wholeNumber } from '../options/whole-number.js';

interface AgentFlags extends NatsFlags, HealthFlags, HttpFlags, SecurityFlags, ServedFlags {
  readonly model?: string;
  readonly approver?: string[];
  readonly historyCacheMib?: number;
  readonly sessionAttributes?: string[];
  readonly keepSessions?: string;
  readonly bus: boolean;
  readonly sessions: boolean;
}

export function agentCommand(): Command {
  const option = (flags: string, description: string, variable: string) => new Option(flags, description).env(variable);
  const command = new Command('agent')
    .summary('serve an agent over gRPC and HTTP')
    .description('Serves the agent that the file exports. Start it again, anywhere, for another replica.')
    .argument('<file>', 'TypeScript or JavaScript whose default export is an Agent, its options or a function');
  withServedOptions(command, { port: 50051, portVariable: 'HOOKBUS_PORT' })
    .addOption(option('--model <model>', "bedrock:ID or openai:NAME, in place of the file's", 'HOOKBUS_MODEL'))
    .addOption(
      option(
        '--history-cache-mib <n>',
        'how much of stored conversations it keeps between turns (default: 64)',
        'HOOKBUS_HISTORY_CACHE_MIB',
      ).argParser(wholeNumber(0)),
    )
    .addOption(
      option('--approver <identities>', 'only these may answer a pause', 'HOOKBUS_APPROVERS').argParser(addIdentities),
    )
    .addOption(
      option(
        '--session-attributes <names>',
        'store these with each conversation',
        'HOOKBUS_SESSION_ATTRIBUTES',
      ).argParser((list) => list.split(',').map((name) => name.trim())),
    )
    .addOption(
      option('--keep-sessions <time>', 'delete conversations left alone for, say, 90d', 'HOOKBUS_KEEP_SESSIONS'),
    )
    .option('--no-sessions', 'store no conversations')
    .option('--no-bus', 'run without NATS: no remote hook applies, and nothing is stored');
  return withNatsOptions(withHealthOptions(withSecurityOptions(withHttpOptions(command))))
    .addHelpText(
      'after',
      examples(
        'hookbus agent analyst.ts --require sql-policy',
        'hookbus agent analyst.ts --model openai:llama3.2',
        'hookbus agent analyst.ts --http-port 8787 --allow-origin http://localhost:5173',
      ),
    )
    .action(serve);
}

async function serve(file: string, flags: AgentFlags, command: Command): Promise<void> {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  // gRPC would print its own line before our message about a port in use.
  process.env.GRPC_VERBOSITY ??= 'NONE';
  const [{ connectBus }, { checkSecurity, serveAgent }, { startTelemetry }, { createLogger }, { loadAgent }] =
    await Promise.all([
      import('hookbus/bus'),
      import('hookbus/server'),
      import('hookbus/telemetry/sdk'),
      import('hookbus/internal/logger'),
      import('../load-agent.js'),
    ]);
  const logger = createLogger();
  const host = flags.host || DEFAULT_HOST;
  const security = {
    ...securityOptionsFrom(flags),
    approvers: flags.approver,
    httpPort: flags.httpPort,
    allowOrigins: flags.allowOrigin,
  };
  // Before NATS, whose absence would hide this fault.
  checkSecurity(host, security);
  // Before the file runs, so that any connection that it makes follows the flags.
  const connectOptions = await connectOptionsFrom(flags);
  const { promptDuringPause, pendingWriter: pendingWriters } = flags;
  const template = await loadAgent(file, flags.model, { promptDuringPause, pendingWriters });
  const connects = flags.bus && !template.bus;
  if (!connects) refuseIgnored(command, template.bus && file);

  const telemetry = await startTelemetry({ serviceName: template.name, prometheus: flags.healthPort !== undefined });
  const health = await startHealthServer(flags, { telemetry, logger });
  const { port, require, allow, drainMs, historyCacheMib } = flags;
  const historyCacheBytes = historyCacheMib === undefined ? undefined : historyCacheMib * 2 ** 20;
  const bus = connects ? await connectBus({ ...connectOptions, require, allow, historyCacheBytes }) : undefined;
  const { sessionAttributes, keepSessions } = flags;
  const storage = { sessions: flags.sessions ? undefined : false, sessionAttributes, keepSessions };
  const server = await serveAgent(template, { host, port, bus, drainMs, logger, ...storage, ...security });
  health.started(() => server.ready);

  const stopped = serveUntilStopped({ logger, telemetry, drain: () => server.close().then(() => bus?.close()) });
  if (!flags.bus) logger.warn({}, 'Without a bus, no remote hook applies');
  logger.info({ agent: template.name, address: server.address, httpUrl: server.httpUrl }, 'listening');
  await stopped;
}

/** An option that chooses guards must never be dropped in silence. */
function refuseIgnored(command: Command, fileWithBus: string | undefined): void {
  const { require, allow, namespace, servers, bus, historyCacheMib } = command.opts<AgentFlags>();
  if (fileWithBus && !bus) throw new Error(`${fileWithBus} connects its own bus. Drop that, or drop --no-bus.`);
  const given = {
    '--require (HOOKBUS_REQUIRE)': require,
    '--allow (HOOKBUS_ALLOW)': allow,
    '--namespace (HOOKBUS_NAMESPACE)': fileWithBus && namespace,
    '--history-cache-mib (HOOKBUS_HISTORY_CACHE_MIB)': fileWithBus && historyCacheMib !== undefined,
    // connectBus() reads NATS_URL by itself.
    '--servers': fileWithBus && command.getOptionValueSource('servers') === 'cli' && servers,
  };
  const [ignored] = Object.entries(given).find(([, value]) => value) ?? [];
  if (!ignored) return;
  throw new Error(
    fileWithBus
      ? `${fileWithBus} connects its own bus, so ${ignored} would be ignored. Pass it to connectBus() there, or take the bus out of the file.`
      : `With --no-bus, ${ignored} would be ignored. Drop one of the two.`,
  );
}
