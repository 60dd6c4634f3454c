import { Command, InvalidArgumentError, Option } from 'commander';
import type { BridgeSettings } from 'hookbus/internal/bridge';
import { serveUntilStopped } from 'hookbus/internal/lifecycle';
import { examples } from 'hookbus/internal/terminal';
import { connectOptionsFrom, type NatsFlags, withNatsOptions } from '../options/nats.js';
import { logReady, type ReleaseFlags, releaseOptionsFrom, withReleaseOptions } from '../options/release.js';
import { repeated } from '../options/repeated.js';
import { wholeNumber } from '../options/whole-number.js';

const SECRET_HELP = '\nHOOKBUS_BRIDGE_AUTHORIZATION is sent as the Authorization header, such as "Bearer 5f2b…".';

export function bridgeCommand(): Command {
  const command = new Command('bridge')
    .summary('put an HTTP endpoint on the bus as a hook service')
    .description('Posts each event to the URL as JSON, and takes the changed fields from the reply.')
    .argument('<url>', 'the only URL that it calls')
    .requiredOption('--name <service>', "the service's name")
    .requiredOption('--event <name>', 'the events to post; may be repeated', repeated)
    .addOption(
      new Option('--kind <kind>', 'what the endpoint may do')
        .choices(['guard', 'callback', 'observer'])
        .default('guard'),
    )
    .option('--service-version <version>', 'shown in traces and decisions')
    .option('--priority <n>', 'lower runs first; else 0', parsePriority)
    .option('--tool <glob>', 'only calls of these tools; may be repeated', repeated)
    .option('--agent <glob>', 'only these agents; may be repeated', repeated)
    .option('--timeout-ms <ms>', 'how long an agent waits; else 5000', wholeNumber(1, 3_600_000))
    .addOption(new Option('--on-failure <policy>', 'what a failure does; else abort').choices(['abort', 'continue']))
    .option('--shadow', 'record its verdicts, and enforce nothing')
    .option('--history', 'also post the conversation so far, and conversationState')
    .addOption(
      new Option('--split <how>', 'for ModelText: what makes a piece; else sentence').choices(['sentence', 'any']),
    )
    .option('--no-hold-stream', "let model text reach the caller before AfterModelCall's reply")
    .option('--no-ordered', 'for an observer: post many events at once')
    .addHelpText('after', SECRET_HELP);
  return withNatsOptions(withReleaseOptions(command))
    .addHelpText(
      'after',
      examples('hookbus bridge http://127.0.0.1:8080/ --name sql-guard --event BeforeToolCall --tool run_sql'),
    )
    .action(bridge);
}

function parsePriority(text: string): number {
  if (/^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a number, such as 10 or -2.5.');
}

async function bridge(url: string, flags: BridgeSettings & NatsFlags & ReleaseFlags): Promise<void> {
  const [{ serveHooks }, { startTelemetry }, { bridgeProvider, Endpoint }, { createLogger }] = await Promise.all([
    import('hookbus/internal/worker'),
    import('hookbus/telemetry/sdk'),
    import('hookbus/internal/bridge'),
    import('hookbus/internal/logger'),
  ]);
  const logger = createLogger();
  const provider = bridgeProvider(new Endpoint(url, process.env.HOOKBUS_BRIDGE_AUTHORIZATION || undefined), flags);
  const options = { ...(await connectOptionsFrom(flags)), ...releaseOptionsFrom(flags), logger };
  const telemetry = await startTelemetry({ serviceName: provider.name, serviceVersion: provider.version });

  const worker = await serveHooks(provider, options);
  const stopped = serveUntilStopped({ logger, telemetry, drain: () => worker.close() });
  logReady(logger, [worker]);
  await stopped;
}
