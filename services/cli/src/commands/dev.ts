import { basename } from 'node:path';
import { Command } from 'commander';
import { examples } from '../help.js';
import { stopSignal } from '../lifecycle.js';
import { formatEntry } from '../log-line.js';
import { wholeNumber } from '../parse-number.js';
import type { Output } from '../stack/child.js';
import type { Started } from '../stack/stack.js';
import { table } from '../table.js';
import { paint, safeLine } from '../terminal.js';

interface DevFlags {
  readonly agent?: string;
  readonly port?: number;
  readonly model?: string;
}

export function devCommand(): Command {
  return new Command('dev')
    .summary('run workers and an agent on a private local NATS')
    .description('Starts a private NATS, then each worker and the agent as a process of its own. NATS_URL is ignored.')
    .argument('[worker-files...]', 'as for "hookbus worker"; name one twice for two replicas')
    .option('--agent <file>', 'as for "hookbus agent"; it requires the services of those workers')
    .option('--port <port>', "the agent's gRPC port, or 0 for a free one", wholeNumber(0, 65_535))
    .option('--model <spec>', "bedrock:MODEL_ID or openai:NAME, in place of the agent's own")
    .addHelpText('after', examples('hookbus dev sql-policy.ts --agent analyst.ts'))
    .action(develop);
}

async function develop(workers: string[], { agent, port, model }: DevFlags): Promise<void> {
  if (agent === undefined && (port !== undefined || model !== undefined)) {
    throw new Error('--port and --model are for the agent. Name its file with --agent.');
  }
  const { Stack } = await import('../stack/stack.js');
  const print = prefixedPrinter([...workers, agent ?? '']);
  const stopped = stopSignal().then(() => undefined);
  const stack = new Stack({
    workers,
    agent: agent === undefined ? undefined : { file: agent, port, model },
    onOutput: print,
  });
  try {
    const started = await Promise.race([stack.started, stopped]);
    if (!started) return;
    console.log(`\n${directions(started).join('\n')}\n`);
    await supervise(started, stopped, print);
  } finally {
    await stack.stop();
  }
}

/** Goes on without a worker that has ended, since that is how one tries out failover and failing closed. */
async function supervise(
  { workers, agent }: Started,
  stopped: Promise<undefined>,
  print: (output: Output) => void,
): Promise<void> {
  let watching = true;
  for (const { child } of workers) {
    void child.ended.then((reason) => {
      const entry = { level: 'warn', msg: `The worker has ended, and its hooks stay registered. ${reason}` };
      if (watching) print({ file: child.file, stream: 'stderr', line: entry.msg, entry });
    });
  }
  const reason = await Promise.race([stopped, agent?.child.ended ?? stopped]);
  watching = false;
  if (reason !== undefined) throw new Error(`The agent has ended. ${reason}`);
}

function prefixedPrinter(files: readonly string[]): (output: Output) => void {
  const width = Math.max(...files.map((file) => basename(file).length));
  return ({ file, line, entry }) => {
    const prefix = paint('cyan', `${safeLine(basename(file)).padEnd(width)} |`, process.stderr);
    console.error(`${prefix} ${entry ? formatEntry(entry) : safeLine(line)}`);
  };
}

function directions({ nats, agent }: Started): string[] {
  const rows = [['NATS', nats.url, `hookbus ls --servers ${nats.url}`]];
  if (agent) rows.push(['Agent', agent.address, `hookbus run --address ${agent.address} "your prompt"`]);
  return [paint('bold', 'Running. Ctrl-C stops it all.'), ...table(rows).map((line) => `  ${line}`)];
}
