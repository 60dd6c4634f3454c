import type { ChainName } from '../hook-bodies.js';
import {
  bytesPerEvent,
  checkAgreement,
  interleave,
  type Latency,
  latencies,
  quantile,
  sum,
  throughput,
} from '../measure.js';
import { atLeast, atMost, type Section } from '../report.js';
import type { Rig } from '../rig.js';
import type { Way } from '../ways/way.js';
import { modelCalls, toolCalls, type Workload } from '../workloads.js';

/** hookbus beside other ways to do the same. */

async function race(rig: Rig, rivals: Way[], workload: Workload, plan: { rounds: number; warmUp: number }) {
  const ways = [await rig.hookbusOn(await rig.serveChain(workload.chain)), ...rivals];
  await checkAgreement(ways, workload);
  const rows: Latency[] = [];
  for (const [index, row] of (await latencies(ways, workload, plan)).entries()) {
    rows.push({ ...row, bytes: await bytesPerEvent(rig, ways[index] as Way, workload) });
  }
  const lead = (rival: Way) => (rows[ways.indexOf(rival)] as Latency).p50Ms / (rows[0] as Latency).p50Ms;
  return { rows: rows.map((row, index) => ({ ...row, timesHookbus: lead(ways[index] as Way) })), lead };
}

export async function toolCall(rig: Rig): Promise<Section> {
  const { floor, json, undici, fetch, grpc } = rig.rivals;
  const { rows, lead } = await race(rig, [floor, json, undici, fetch, grpc], toolCalls({ turns: 50 }), {
    rounds: 20,
    warmUp: 10,
  });
  const targets = [
    atMost(1.5, "p50 over the floor's", 1 / lead(floor)),
    atLeast(1, 'faster than fetch', lead(fetch)),
    atLeast(1, 'faster than gRPC', lead(grpc)),
  ];
  return { title: 'A 0.5 KB tool call', rows, targets };
}

export async function manyAtOnce(rig: Rig): Promise<Section> {
  const { floor, json, undici, fetch, grpc } = rig.rivals;
  const ways = [await rig.hookbusOn(await rig.serveChain('tool')), floor, json, undici, fetch, grpc];
  const workload = toolCalls({ turns: 3, perTurn: 8 });
  const rates = await interleave(ways, { rounds: 3, warmUp: 1 }, (way) =>
    throughput(way, workload, { atOnce: 64, total: 64 }),
  );
  const rate = (way: Way) => quantile(rates[ways.indexOf(way)] as number[], 0.5);
  const ours = rate(ways[0] as Way);
  return {
    title: "0.5 KB tool calls, 64 invocations at once (hookbus's figure includes the whole agent loop)",
    rows: ways.map((way) => ({ way: way.name, eventsPerSecond: rate(way) })),
    targets: [
      atLeast(0.5, "throughput over the floor's", ours / rate(floor)),
      atLeast(3, "throughput over gRPC's", ours / rate(grpc)),
    ],
  };
}

function modelCall(title: string, chain: ChainName, messages: number, wanted: number) {
  return async (rig: Rig): Promise<Section> => {
    const { undici, fetch, grpc } = rig.rivals;
    const workload = modelCalls(chain, { before: messages - 12, turns: 10 });
    const plan = messages > 100 ? { rounds: 3, warmUp: 1 } : { rounds: 20, warmUp: 3 };
    const { rows, lead } = await race(rig, [undici, fetch, grpc], workload, plan);
    return { title, rows, targets: [atLeast(wanted, 'faster than undici', lead(undici))] };
  };
}

export const hundredMessages = modelCall('A model call with 100 messages (200 KB), two of them new', 'model', 100, 3);
export const thousandMessages = modelCall(
  'A model call with 1,000 messages (2 MB), two of them new',
  'model',
  1000,
  12,
);
export const redaction = modelCall(
  'The same, with a hook that scans every message and redacts 1 in 20',
  'scan',
  1000,
  4,
);

export async function wholeRun(rig: Rig): Promise<Section> {
  const ways = [await rig.hookbusOn(await rig.serveChain('model')), rig.rivals.undici];
  const runOf = (turns: number) => modelCalls('model', { before: 0, turns: turns - 1 });
  const workload = runOf(50);
  await checkAgreement(ways, workload);
  const totals = await interleave(ways, { rounds: 15, warmUp: 30 }, async (way) => {
    const { openMs, ms } = await way.run(workload);
    return openMs + sum(ms);
  });
  const bytesOf = async (way: Way, turns: number) => {
    const before = await rig.socketBytes();
    await way.run(runOf(turns));
    return (await rig.socketBytes()) - before;
  };
  const rows = [];
  for (const [index, way] of ways.entries()) {
    const hookMs = quantile(totals[index] as number[], 0.5);
    rows.push({ way: way.name, hookMs, bytes: await bytesOf(way, 50), bytesAt100Turns: await bytesOf(way, 100) });
  }
  const [ours, theirs] = rows as [(typeof rows)[0], (typeof rows)[0]];
  const targets = [
    atLeast(2, 'less hook time than undici', theirs.hookMs / ours.hookMs),
    atMost(2.1, 'bytes for twice the turns', ours.bytesAt100Turns / ours.bytes),
  ];
  return { title: 'A whole 50-turn run with 4 KB tool results, window off, open included', rows, targets };
}
