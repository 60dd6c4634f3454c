import { Command, Option } from 'commander';
import { type HealthFlags, serveUntilStopped, startHealthServer } from 'hookbus/internal/lifecycle';
import { examples } from 'hookbus/internal/terminal';
import { byOption } from '../options/by.js';
import { type Pair, pairsOption } from '../options/client.js';
import { withHealthOptions } from '../options/health.js';
import { connectOptionsFrom, type NatsFlags, withNatsOptions } from '../options/nats.js';
import { type SecurityFlags, securityOptionsFrom, withSecurityOptions } from '../options/security.js';
import { wholeNumber } from '../options/whole-number.js';

interface ConsoleFlags extends NatsFlags, HealthFlags, SecurityFlags {
  readonly host?: string;
  readonly port?: number;
  readonly origin?: string;
  readonly viewer?: string[];
  readonly operator?: string[];
  readonly approver?: string[];
  readonly by: string;
  readonly agent?: string[];
  readonly agentTls?: boolean;
  readonly agentCa?: string;
  readonly attribute?: Pair[];
  readonly jaegerUrl?: string;
}

export function consoleCommand(): Command {
  const option = (flags: string, description: string, variable: string) =>
    new Option(flags, description).env(`HOOKBUS_CONSOLE_${variable}`);
  const list = (flags: string, description: string, variable: string) =>
    option(flags, description, variable).argParser(addItems);
  const command = new Command('console')
    .summary('serve a web page of the chains, runs, approvals and usage')
    .description('Serves the web console. On loopback it needs no login, and whoever opens it has every right.')
    .addOption(option('--host <host>', 'off loopback, it needs TLS and a login (default: 127.0.0.1)', 'HOST'))
    .addOption(option('--port <port>', '0 takes a free one (default: 7470)', 'PORT').argParser(wholeNumber(0, 65_535)))
    .addOption(list('--agent <addresses>', 'the agent services whose questions it shows', 'AGENTS'))
    .option('--agent-tls', 'reach them with TLS; --agent-ca implies it')
    .addOption(option('--agent-ca <file>', 'the authority that signed their certificates', 'AGENT_CA'))
    .addOption(
      pairsOption('--attribute <key=value>', 'sent with each answer, for the hook that asked; may be repeated'),
    )
    .addOption(option('--jaeger-url <url>', 'where browsers reach Jaeger, for links to traces', 'JAEGER_URL'))
    .addOption(list('--viewer <identities>', 'may look at the bus and its history', 'VIEWERS'))
    .addOption(list('--operator <identities>', 'may also shadow, disable, enable, promote and requeue', 'OPERATORS'))
    .addOption(list('--approver <identities>', 'may use the inbox of approvals', 'APPROVERS'))
    .addOption(option('--origin <origin>', 'where browsers reach it through a proxy', 'ORIGIN'))
    .addOption(byOption());
  return withNatsOptions(withHealthOptions(withSecurityOptions(command)))
    .addHelpText(
      'after',
      examples(
        'hookbus console --agent 127.0.0.1:50051 --jaeger-url http://localhost:16686',
        'hookbus console --tokens-file tokens.json --viewer "*" --operator ada --approver boss',
      ),
    )
    .action(serve);
}

function addItems(list: string, earlier: string[] = []): string[] {
  return [...earlier, ...list.split(',').map((item) => item.trim())];
}

async function serve(flags: ConsoleFlags): Promise<void> {
  const [{ checkConsoleOptions, serveConsole }, { startTelemetry }, { createLogger }] = await Promise.all([
    import('hookbus/internal/console'),
    import('hookbus/telemetry/sdk'),
    import('hookbus/internal/logger'),
  ]);
  const { host, port, origin, by, jaegerUrl, agentTls, agentCa: ca } = flags;
  const options = {
    ...securityOptionsFrom(flags),
    host,
    port,
    origin,
    by,
    jaegerUrl,
    viewers: flags.viewer,
    operators: flags.operator,
    approvers: flags.approver,
    agents: flags.agent,
    agentTls: agentTls || ca !== undefined ? { ca } : undefined,
    attributes: Object.fromEntries(flags.attribute ?? []),
  };
  // Before any port opens.
  checkConsoleOptions(options);

  const logger = createLogger();
  const telemetry = await startTelemetry({ serviceName: 'console', prometheus: flags.healthPort !== undefined });
  const health = await startHealthServer(flags, { telemetry, logger });
  const server = await serveConsole({ ...options, nats: await connectOptionsFrom(flags), logger });
  // Ready even without NATS: a console that no request reaches could not say that NATS is down.
  health.started(() => true);

  const stopped = serveUntilStopped({ logger, telemetry, drain: () => server.close() });
  logger.info({ url: server.url }, 'listening');
  await stopped;
}
