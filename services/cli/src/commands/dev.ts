import { basename } from 'node:path';
import { Command } from 'commander';
import { messageOf, stopSignal } from 'hookbus/internal/lifecycle';
import type { Output, Started } from 'hookbus/internal/stack';
import { examples, formatEntry, paint, safeLine, table } from 'hookbus/internal/terminal';
import { type Pair, pairsOption } from '../options/client.js';
import { type HttpFlags, withHttpOptions } from '../options/http.js';
import { type PythonFlags, withPythonOption } from '../options/python.js';
import { wholeNumber } from '../options/whole-number.js';

interface DevFlags extends HttpFlags, PythonFlags {
  readonly agent?: string;
  readonly port?: number;
  readonly model?: string;
  readonly waterfall: boolean;
  readonly console: boolean;
  readonly consolePort?: number;
  readonly consoleAttribute?: Pair[];
}

export function devCommand(): Command {
  const command = new Command('dev')
    .summary('run workers and an agent on a private local NATS')
    .description(
      'Starts a private NATS, then each worker and the agent as a process of its own. ' +
        'Saving a file reloads its worker. NATS_URL is ignored.',
    )
    .argument('[worker-files...]', 'as for "hookbus worker"; name one twice for two replicas')
    .option('--agent <file>', 'as for "hookbus agent"; it requires the services of those workers')
    .option('--port <port>', "the agent's gRPC port, or 0 for a free one", wholeNumber(0, 65_535))
    .option('--model <spec>', "bedrock:MODEL_ID or openai:NAME, in place of the agent's own")
    .option('--console-port <port>', "the web console's port; else a free one", wholeNumber(0, 65_535))
    .addOption(pairsOption('--console-attribute <key=value>', 'sent with each answer given there; may be repeated'))
    .option('--no-console', "don't serve the web console")
    .option('--no-waterfall', "don't draw each run");
  return withHttpOptions(withPythonOption(command))
    .addHelpText(
      'after',
      examples(
        'hookbus dev sql-policy.ts --agent analyst.ts',
        'hookbus dev approvals.ts --agent support.ts --console-attribute role=manager',
      ),
    )
    .action(develop);
}

async function develop(workers: string[], flags: DevFlags, command: Command): Promise<void> {
  const { agent, port, httpPort, allowOrigin: allowOrigins, model, python, waterfall } = flags;
  const isTyped = (option: string) => command.getOptionValueSource(option) === 'cli';
  if (agent === undefined && ['port', 'model', 'httpPort', 'allowOrigin'].some(isTyped)) {
    throw new Error('--port, --model, --http-port and --allow-origin are for the agent. Name its file with --agent.');
  }
  if (flags.consoleAttribute && (agent === undefined || !flags.console)) {
    throw new Error(
      "--console-attribute is for the console's answers to an agent. Use it with --agent, and without --no-console.",
    );
  }
  const { Reloader, Stack, watchSources } = await import('hookbus/internal/stack');
  const print = prefixedPrinter([...workers, agent ?? '', flags.console ? 'console' : '']);
  const say = (file: string, level: string, msg: string) =>
    print({ file, stream: 'stderr', line: msg, entry: { level, msg } });
  const waterfalls = agent !== undefined && waterfall ? await startWaterfalls() : undefined;

  let broke: (reason: string) => void;
  const ended = new Promise<undefined>((resolve, reject) => {
    void stopSignal().then(() => resolve(undefined));
    broke = (reason) => reject(new Error(reason));
  });
  const stack = new Stack({
    workers,
    agent: agent === undefined ? undefined : { file: agent, port, httpPort, allowOrigins, model },
    env: { ...waterfalls?.env, ...(python && { HOOKBUS_PYTHON: python }) },
    onOutput(output) {
      if (!isNoise(output)) print(output);
    },
    onLoss(command, file, reason) {
      if (command === 'agent') broke(`The agent has ended. ${reason}`);
      else if (command === 'console') say(file, 'warn', `The console has ended. ${reason}`);
      // Going on without it is how one tries out failover and failing closed.
      else say(file, 'warn', `The worker has ended, and its hooks stay registered. ${reason}`);
    },
  });
  const reloader = new Reloader(stack, {
    reloaded: (file) => say(file, 'info', 'reloaded'),
    refused: (file, reason) => say(file, 'warn', `Not reloaded, so the old hooks still apply. ${reason}`),
    broke: (reason) => broke(reason),
  });
  // Watched from before they load, so that no save is missed.
  const watches = [...new Set(workers)].map((file) => watchSources(file, () => reloader.reload(file), python));
  try {
    const started = await Promise.race([stack.started, ended]);
    const consoleUrl =
      started && flags.console
        ? await Promise.race([
            stack.startConsole({ port: flags.consolePort, attributes: flags.consoleAttribute }),
            ended,
          ])
        : undefined;
    if (started) console.log(`\n${directions(started, consoleUrl).join('\n')}\n`);
    await ended;
  } finally {
    for (const stopWatching of watches) stopWatching();
    reloader.stop();
    await stack.stop();
    await waterfalls?.stop();
  }
}

function isNoise({ entry }: Output): boolean {
  // That is a worker which a save has replaced, and which is about to be stopped.
  if (entry?.msg === 'standing by') return true;
  // An open console makes these calls every two seconds, for its inbox.
  return entry?.msg === 'A call ended' && (entry.method === 'ListSessions' || entry.method === 'GetSession');
}

/** The user's own tracing comes first. */
async function startWaterfalls() {
  const { printWaterfalls } = await import('hookbus/internal/waterfall');
  return printWaterfalls().catch((error: unknown) => {
    console.error(safeLine(`No waterfalls are drawn. ${messageOf(error)}`));
    return undefined;
  });
}

function prefixedPrinter(files: readonly string[]): (output: Output) => void {
  const width = Math.max(...files.map((file) => basename(file).length));
  return ({ file, line, entry }) => {
    const prefix = paint('cyan', `${safeLine(basename(file)).padEnd(width)} |`, process.stderr);
    console.error(`${prefix} ${entry ? formatEntry(entry) : safeLine(line)}`);
  };
}

function directions({ nats, agent }: Started, consoleUrl: string | undefined): string[] {
  const rows = [['NATS', nats.url, `hookbus ls --servers ${nats.url}`]];
  if (agent) rows.push(['Agent', agent.address, `hookbus run --address ${agent.address} "your prompt"`]);
  if (agent?.httpUrl) {
    rows.push(['HTTP', agent.httpUrl, `curl ${agent.httpUrl}/v1/invoke --json '{"prompt": "your prompt"}'`]);
  }
  if (consoleUrl) rows.push(['Console', consoleUrl, 'open it in a browser']);
  return [
    paint('bold', 'Running. Saving a hook file reloads it, and Ctrl-C stops it all.'),
    ...table(rows).map((line) => `  ${line}`),
  ];
}
