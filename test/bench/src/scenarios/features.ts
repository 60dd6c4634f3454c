import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import {
  bytesPerEvent,
  checkAgreement,
  interleave,
  type Latency,
  latencies,
  quantile,
  throughput,
} from '../measure.js';
import type { AgentHost } from '../processes/agent-host.js';
import { startChild } from '../processes/protocol.js';
import { atLeast, atMost, type Section } from '../report.js';
import { type Rig, startHosts } from '../rig.js';
import type { Way } from '../ways/way.js';
import { toolCalls } from '../workloads.js';

/** What one feature costs, or gains. */

export async function tracing(rig: Rig): Promise<Section> {
  let exports = 0;
  const collector = createServer((request, response) => {
    exports++;
    request.resume().on('end', () => response.end());
  });
  await once(collector.listen(0, '127.0.0.1'), 'listening');
  const traced = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(collector.address() as AddressInfo).port}`,
    OTEL_TRACES_SAMPLER: 'always_on',
  };

  async function inOwnProcesses(name: string, env: Record<string, string>): Promise<Way> {
    const [hosts, agent] = await Promise.all([startHosts(3, env), startChild<AgentHost>('./agent-host.js', env)]);
    const { servers, namespace } = await rig.serveChain('tool', { hosts });
    await agent.call('connect', servers, namespace);
    return {
      name,
      run: (workload) => agent.call('run', workload),
      close: () => Promise.all([agent, ...hosts].map((child) => child.stop())),
    };
  }

  const ways = await Promise.all([inOwnProcesses('tracing off', {}), inOwnProcesses('tracing on', traced)]);
  try {
    const workload = toolCalls({ turns: 50 });
    await checkAgreement(ways, workload);
    const [off, on] = (await latencies(ways, workload, { rounds: 20, warmUp: 50 })) as [Latency, Latency];
    if (exports === 0) throw new Error('No spans were exported.');
    return {
      title: 'Tracing every span to OTLP',
      rows: [off, on],
      targets: [atMost(1.6, 'p50 over tracing off', on.p50Ms / off.p50Ms)],
    };
  } finally {
    await Promise.all(ways.map((way) => way.close()));
    collector.close();
  }
}

export async function fiveGuards(rig: Rig): Promise<Section> {
  const bus = rig.newBus();
  for (const [index, guardsOf20Ms] of [2, 2, 1].entries())
    await rig.hosts[index]?.call('serve', `guards-${index}`, { guardsOf20Ms }, bus);
  const [row] = (await latencies(
    [await rig.hookbusOn(bus)],
    { ...toolCalls({ turns: 20 }), clock: 'guards' },
    { rounds: 4, warmUp: 1 },
  )) as [Latency];
  return { title: 'Five guards of 20 ms each', rows: [row], targets: [atMost(25, 'p50', row.p50Ms, ' ms')] };
}

export async function replicas(rig: Rig): Promise<Section> {
  const ways: Way[] = [];
  for (const count of [1, 4]) {
    const bus = rig.newBus();
    for (const host of rig.hosts.slice(0, count))
      await host.call('serve', 'guard', { guardsOf20Ms: 1 }, { ...bus, concurrency: 8 });
    ways.push(await rig.hookbusOn(bus, `${count} of 8 at a time`));
  }
  const workload = toolCalls({ turns: 1 });
  const rates = await interleave(ways, { rounds: 2, warmUp: 0 }, (way) =>
    throughput(way, workload, { atOnce: 128, total: way === ways[0] ? 500 : 2000 }),
  );
  const [one, four] = rates.map((own) => quantile(own, 0.5)) as [number, number];
  return {
    title: 'A guard of 20 ms on 1 and on 4 replicas',
    rows: [one, four].map((eventsPerSecond, index) => ({ replicas: ways[index]?.name, eventsPerSecond })),
    targets: [atLeast(3.5, 'throughput', four / one)],
  };
}

export async function unmatchedHooks(rig: Rig): Promise<Section> {
  const bystander = rig.hosts[3] as Rig['hosts'][0];
  const crowded = await rig.serveChain('tool');
  await bystander.call('serve', 'unmatched', { unmatched: 200 }, crowded);
  const ways = [
    await rig.hookbusOn(await rig.serveChain('tool'), '3 hooks'),
    await rig.hookbusOn(crowded, '203 hooks'),
  ];
  const workload = toolCalls({ turns: 25 });
  const [few, many] = (await latencies(ways, workload, { rounds: 60, warmUp: 5 })) as [Latency, Latency];
  const bytes = await bytesPerEvent({ socketBytes: () => bystander.call('socketBytes') }, ways[1] as Way, workload);
  return {
    title: '200 more hooks on the same event, for other tools',
    rows: [few, many],
    targets: [
      atMost(1.05, 'p50', many.p50Ms / few.p50Ms),
      atMost(0, 'sent to their worker for each event', bytes, ' bytes'),
    ],
  };
}
