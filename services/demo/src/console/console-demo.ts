import { serveHooks } from 'hookbus/bus';
import { stopSignal } from 'hookbus/internal/lifecycle';
import { AgentClient } from 'hookbus/internal/rpc/client';
import { Stack } from 'hookbus/internal/stack';
import { paint } from 'hookbus/internal/terminal';
import { section } from '../report/layout.js';
import { describeProcesses } from '../report/processes.js';
import { example, forgetAgentVariables, source, WORKERS } from '../setup.js';
import { candidate } from './candidate.js';
import { sendTraffic } from './traffic.js';

/** Runs the demo's hooks behind the console until Ctrl-C. Resolves with the exit code, once everything has stopped. */
export async function runConsoleDemo(): Promise<number> {
  forgetAgentVariables();
  console.log(
    `${paint('bold', 'hookbus demo')}: the model is scripted and the customers are made up. All else is real.`,
  );
  const traffic = new AbortController();
  const stack = new Stack({
    workers: [...WORKERS, example('hooks/decision-log')],
    agent: { file: source('console/agent'), port: 0 },
    onOutput({ stream, line, entry }) {
      if (stream === 'stderr' && process.env.HOOKBUS_DEBUG && entry?.level !== 'info') console.error(line);
    },
  });

  async function run(): Promise<void> {
    const [started, url] = await Promise.all([stack.started, stack.startConsole({ by: 'demo' })]);
    const client = await AgentClient.for({ address: started.agent?.address as string });
    const namespace = process.env.HOOKBUS_NAMESPACE || undefined;
    const onTrial = await serveHooks(candidate, { servers: started.nats.url, namespace, shadow: true });
    section('Processes', describeProcesses(started));
    section('Console', [`Open ${url} in a browser. Ctrl-C stops it all.`]);
    await sendTraffic(client, traffic.signal).finally(() => onTrial.close());
  }

  await Promise.race([run(), stopSignal()]).finally(() => {
    traffic.abort();
    return stack.stop();
  });
  return 0;
}
