import { interleave, median } from '../measure.js';
import { race } from '../race.js';
import { atLeast, atMost, type Section } from '../report.js';
import { type Contender, startContender, usageOf } from '../rig/contender.js';
import type { Rig } from '../rig/rig.js';
import type { Transport } from '../ways/way.js';
import type { Work } from '../work/script.js';

/** Tool calls of 0.5 KB through three callbacks, where there is nothing for hookbus to save. */

const CALLS = 50;

export function toolCalls(seed: number): Work {
  return { seed, messageBytes: 400, steps: CALLS };
}

export async function toolCall(rig: Rig): Promise<Section> {
  const start = (transport: Transport) => startContender(rig, transport, ['toolCallback']);
  const contenders = await Promise.all([
    start('no hooks'),
    start('hookbus'),
    start('bare NATS'),
    start('undici'),
    start('fetch'),
    start('gRPC'),
  ]);
  const results = await race(rig, contenders, { work: toolCalls, rounds: 30, warmUp: 30, block: 1 });
  const [, hookbus, floor] = results;
  return {
    title: `A 0.5 KB tool call: a whole invocation of ${CALLS}, divided by ${CALLS}`,
    rows: results.map(({ way, wholeMs, hookMs, agentCpuMs, hooksCpuMs, bytes }) => {
      const totals = Object.entries({ wholeMs, hookMs, agentCpuMs, hooksCpuMs, bytes });
      return { way, ...Object.fromEntries(totals.map(([column, total]) => [column, total / CALLS])) };
    }),
    targets: [atMost(1.4, "hook time over bare NATS's", hookbus.hookMs / floor.hookMs)],
  };
}

export async function manyAtOnce(rig: Rig): Promise<Section> {
  const start = (transport: Transport) => startContender(rig, transport, ['toolCallback']);
  const contenders = await Promise.all([start('hookbus'), start('bare NATS'), start('undici')]);
  const work = { seed: 1, messageBytes: 40, steps: 3, callsPerStep: 8 };
  const load = { width: 64, total: 128 };
  const calls = load.total * work.steps * work.callsPerStep;
  const run = async (contender: Contender) => {
    const before = await usageOf(contender);
    const ms = await contender.agents[0].call(
      contender.transport === 'hookbus' ? 'invokeMany' : 'passMany',
      work,
      load,
    );
    const after = await usageOf(contender);
    if (after.hookCalls - before.hookCalls < 3 * calls) throw new Error(`${contender.name} skipped a hook.`);
    return { ms, agentCpuMs: after.agentCpuMs - before.agentCpuMs, hooksCpuMs: after.hooksCpuMs - before.hooksCpuMs };
  };

  await interleave(contenders, { warmUp: rig.scaled(2), rounds: 0 }, run);
  const passes = await rig.measuring(() => interleave(contenders, { warmUp: 0, rounds: rig.scaled(7) }, run));
  const rows = passes.map((own, index) => ({
    way: contenders[index]?.name,
    callsPerSecond: (calls * 1000) / median(own.map(({ ms }) => ms)),
    agentCpuMs: median(own.map(({ agentCpuMs }) => agentCpuMs)) / calls,
    hooksCpuMs: median(own.map(({ hooksCpuMs }) => hooksCpuMs)) / calls,
  }));
  const [hookbus = 0, floor = 0] = rows.map(({ callsPerSecond }) => callsPerSecond);
  return {
    title: '0.5 KB tool calls, 64 invocations at once. Only hookbus also runs the agent',
    rows,
    targets: [atLeast(0.55, "share of bare NATS's throughput", hookbus / floor)],
  };
}
