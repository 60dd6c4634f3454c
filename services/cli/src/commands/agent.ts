import { Command, InvalidArgumentError, Option } from 'commander';
import { type HealthFlags, serveUntilStopped, startHealthServer } from 'hookbus/internal/lifecycle';
import { examples } from 'hookbus/internal/terminal';
import { withHealthOptions } from '../options/health.js';
import { type HttpFlags, withHttpOptions } from '../options/http.js';
import { connectOptionsFrom, type NatsFlags, withNatsOptions } from '../options/nats.js';
import { type SecurityFlags, securityOptionsFrom, withSecurityOptions } from '../options/security.js';
import { wholeNumber } from '../options/whole-number.js';

interface AgentFlags extends NatsFlags, HealthFlags, HttpFlags, SecurityFlags {
  readonly host: string;
  readonly port: number;
  readonly require?: string[];
  readonly allow?: string[];
  readonly pendingWriter?: string[];
  readonly promptDuringPause?: 'decline' | 'refuse';
  readonly model?: string;
  readonly approver?: string[];
  readonly historyCacheMib?: number;
  readonly drainMs: number;
  readonly bus: boolean;
  readonly sessions: boolean;
}

const DEFAULT_HOST = '127.0.0.1';

export function agentCommand(): Command {
  const option = (flags: string, description: string, variable: string) => new Option(flags, description).env(variable);
  const services = (flags: string, description: string, variable: string) =>
    option(flags, description, variable).argParser(addServices);
  const command = new Command('agent')
    .summary('serve an agent over gRPC and HTTP')
    .description('Serves the agent that the file exports. Start it again, anywhere, for another replica.')
    .argument('<file>', 'TypeScript or JavaScript whose default export is an Agent, its options or a function')
    .addOption(option('--host <host>', 'off loopback, it needs TLS and a login', 'HOOKBUS_HOST').default(DEFAULT_HOST))
    .addOption(
      option('--port <port>', 'for gRPC; 0 takes a free one', 'HOOKBUS_PORT')
        .argParser(wholeNumber(0, 65_535))
        .default(50051),
    )
    .addOption(services('--require <services...>', 'run no invocation without these services', 'HOOKBUS_REQUIRE'))
    .addOption(services('--allow <services...>', 'consult only these services', 'HOOKBUS_ALLOW'))
    .addOption(
      services('--pending-writer <services...>', 'let these services restore a pause', 'HOOKBUS_PENDING_WRITERS'),
    )
    .addOption(
      option(
        '--prompt-during-pause <effect>',
        'decline the pending calls (the default), or refuse the prompt',
        'HOOKBUS_PROMPT_DURING_PAUSE',
      ).choices(['decline', 'refuse']),
    )
    .addOption(option('--model <model>', "bedrock:ID or openai:NAME, in place of the file's", 'HOOKBUS_MODEL'))
    .addOption(
      option(
        '--history-cache-mib <n>',
        'how much of stored conversations it keeps between turns (default: 64)',
        'HOOKBUS_HISTORY_CACHE_MIB',
      ).argParser(wholeNumber(0)),
    )
    .addOption(
      option('--drain-ms <ms>', 'how long calls may go on after SIGTERM', 'HOOKBUS_DRAIN_MS')
        .argParser(wholeNumber(0))
        .default(20_000),
    )
    .addOption(
      option('--approver <identities>', 'only these may answer a pause', 'HOOKBUS_APPROVERS').argParser(addIdentities),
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

/** An empty list is refused: it is more likely a variable that wasn't set than a wish for no guards. */
function addServices(list: string, earlier: string[] = []): string[] {
  const names = list.split(/[\s,]+/).filter(Boolean);
  if (names.length === 0) throw new InvalidArgumentError('Name at least one service.');
  return [...earlier, ...names];
}

function addIdentities(list: string, earlier: string[] = []): string[] {
  const identities = list.split(',').map((identity) => identity.trim());
  if (identities.includes('')) throw new InvalidArgumentError('Name one identity, or several with commas between.');
  return [...earlier, ...identities];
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
  const sessions = flags.sessions ? undefined : false;
  const server = await serveAgent(template, { host, port, bus, sessions, drainMs, logger, ...security });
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
