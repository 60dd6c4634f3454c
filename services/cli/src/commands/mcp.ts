import { Command, InvalidArgumentError, Option } from 'commander';
import type { GatewayOptions } from 'hookbus/internal/gateway/mcp';
import { exit, type HealthFlags, serveUntilStopped, startHealthServer } from 'hookbus/internal/lifecycle';
import { examples, safeText } from 'hookbus/internal/terminal';
import { attributeOption, type Pair } from '../options/client.js';
import { withHealthOptions } from '../options/health.js';
import { DEFAULT_HOST, drainOption, hostOption, withServiceOptions } from '../options/hosting.js';
import { allowOriginOption } from '../options/http.js';
import { connectOptionsFrom, type NatsFlags, withNatsOptions } from '../options/nats.js';
import { repeated } from '../options/repeated.js';
import { type SecurityFlags, securityOptionsFrom, withSecurityOptions } from '../options/security.js';
import { wholeNumber } from '../options/whole-number.js';

type Unjudged = NonNullable<GatewayOptions['pass']>[number];

interface McpFlags extends NatsFlags, HealthFlags, SecurityFlags {
  readonly name: string;
  readonly require?: string[];
  readonly allow?: string[];
  readonly attribute?: Pair[];
  readonly env?: string[];
  readonly pass?: Unjudged[];
  readonly timeoutMs: number;
  readonly port?: number;
  readonly host: string;
  readonly allowOrigin?: string[];
  readonly maxSessions: number;
  readonly idleMs: number;
  readonly drainMs: number;
}

const UNJUDGED: readonly Unjudged[] = ['instructions', 'logging', 'sampling', 'elicitation', 'roots', 'tool-details'];
const PORT_ONLY = /^--(host$|allow-origin|max-sessions|idle-ms|tls-|tokens-file|behind-proxy|identity-header)/;
/** Clients commonly wait for a minute, and should get the gateway's reason before they give up. */
const START_TIMEOUT_MS = 50_000;
const SECRET_HELP = '\nHOOKBUS_MCP_AUTHORIZATION is sent to a URL as the Authorization header, such as "Bearer 5f2b…".';

export function mcpCommand(): Command {
  const command = new Command('mcp')
    .summary('put hooks between any MCP client and server')
    .description('Stands in for an MCP server, over stdio or on a port. Its tool calls and results pass the hooks.')
    .usage('[options] <url>  or  [options] -- <command> [arguments...]')
    .argument('<server...>', "the server's Streamable HTTP endpoint, or the command that starts it")
    .option('--name <name>', 'the agent that hooks take this gateway for', 'mcp');
  withServiceOptions(command)
    .addOption(attributeOption())
    .option('--env <name>', "give the server's command this variable; may be repeated", repeated)
    .option('--pass <kinds>', `let these cross unjudged: ${UNJUDGED.join(', ')}`, addKinds)
    .option('--timeout-ms <ms>', 'how long the server may take to answer', wholeNumber(1, 86_400_000), 600_000)
    .addOption(
      new Option('--port <port>', 'serve Streamable HTTP in place of stdio; 0 takes a free port').argParser(
        wholeNumber(0, 65_535),
      ),
    )
    .addOption(hostOption())
    .addOption(allowOriginOption())
    .option('--max-sessions <count>', 'the most clients on that port at once', wholeNumber(1), 100)
    .option('--idle-ms <ms>', 'how long a session on that port may be idle', wholeNumber(1, 86_400_000), 1_800_000)
    .addOption(drainOption());
  return withNatsOptions(withHealthOptions(withSecurityOptions(command)))
    .addHelpText('after', SECRET_HELP)
    .addHelpText(
      'after',
      examples(
        'hookbus mcp --require tool-policy -- npx -y @modelcontextprotocol/server-filesystem notes',
        'hookbus mcp --require tool-policy --port 8788 https://tickets.example.com/mcp',
      ),
    )
    .action(serve);
}

function addKinds(list: string, earlier: Unjudged[] = []): Unjudged[] {
  const kinds = list.split(',').map((kind) => kind.trim()) as Unjudged[];
  if (kinds.every((kind) => UNJUDGED.includes(kind))) return [...earlier, ...kinds];
  throw new InvalidArgumentError(`Choose from ${UNJUDGED.join(', ')}, with commas between.`);
}

async function serve(words: string[], flags: McpFlags, command: Command): Promise<void> {
  const server = serverFrom(words, flags);
  const { name, pass, require, allow, port, maxSessions, idleMs, drainMs, allowOrigin: allowOrigins = [] } = flags;
  if (port === undefined) refusePortOptions(command);
  const [{ connectBus }, mcp, { readAccess }, { startTelemetry }, { createLogger }] = await Promise.all([
    import('hookbus/bus'),
    import('hookbus/internal/gateway/mcp'),
    import('hookbus/internal/serving'),
    import('hookbus/telemetry/sdk'),
    import('hookbus/internal/logger'),
  ]);
  const logger = createLogger();
  // Before NATS, whose absence would hide an open port.
  const access =
    port !== undefined &&
    (await readAccess('gateway', { ...securityOptionsFrom(flags), host: flags.host || DEFAULT_HOST, logger }));

  const telemetry = await startTelemetry({ serviceName: name, prometheus: flags.healthPort !== undefined });
  const health = await startHealthServer(flags, { telemetry, logger });
  const bus = await connectBus({ ...(await connectOptionsFrom(flags)), require, allow });
  const attributes = Object.fromEntries(flags.attribute ?? []);
  const gateway = mcp.readGateway({ name, server, bus, attributes, pass, logger });
  if (access) {
    const http = await mcp.serveOverHttp(gateway, access, { port, allowOrigins, maxSessions, idleMs, drainMs });
    health.started(() => bus.connected && !http.isDraining());
    const stopped = serveUntilStopped({ logger, telemetry, drain: () => http.close().then(() => bus.close()) });
    logger.info({ url: http.url }, 'listening');
    return stopped;
  }

  const stdio = await mcp.serveOverStdio(gateway, drainMs);
  health.started(() => bus.connected);
  const ended = stdio.ended.finally(() => bus.close());
  const stopped = serveUntilStopped({ logger, telemetry, drain: () => stdio.close().then(() => ended) });
  const fault = await Promise.race([ended, stopped]);
  await telemetry.shutdown();
  if (fault) throw fault;
  await exit(0);
}

function serverFrom([first = '', ...args]: string[], { env, pass, timeoutMs }: McpFlags): GatewayOptions['server'] {
  const timeouts = { timeoutMs, startTimeoutMs: Math.min(timeoutMs, START_TIMEOUT_MS) };
  if (/^https?:\/\//i.test(first)) {
    if (args.length > 0 || env) throw new Error('A URL takes no arguments and no --env. Drop them, or give a command.');
    const authorization = process.env.HOOKBUS_MCP_AUTHORIZATION;
    return { url: first, headers: authorization ? { authorization } : {}, ...timeouts };
  }
  const unset = env?.find((name) => process.env[name] === undefined);
  if (unset) throw new Error(`--env names ${unset.split('=')[0]}. Set that variable, and give --env only its name.`);
  const variables = Object.fromEntries(env?.map((name) => [name, process.env[name]]) ?? []);
  const onStderr = pass?.includes('logging') ? (text: string) => void process.stderr.write(safeText(text)) : undefined;
  return { command: first, args, env: variables, onStderr, ...timeouts };
}

/** Whoever gives a login expects it to be checked. */
function refusePortOptions(command: Command): void {
  const isGiven = (option: Option) => command.getOptionValueSource(option.attributeName()) === 'cli';
  const ignored = command.options.find((option) => PORT_ONLY.test(option.long ?? '') && isGiven(option));
  if (ignored) throw new Error(`${ignored.long} is for the HTTP port, and there is none. Add --port.`);
}
