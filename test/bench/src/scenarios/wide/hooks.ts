import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { on } from '../../compare.js';
import { interleave, median } from '../../measure.js';
import { type Result, race } from '../../race.js';
import { atMost, type Section } from '../../report.js';
import { type Contender, startContender, startWithProviders, usageOf } from '../../rig/contender.js';
import type { Rig } from '../../rig/rig.js';
import type { Transport } from '../../ways/way.js';
import type { HookKind } from '../../work/hook-bodies.js';
import { toolCalls } from '../small-events.js';

/** What one feature of the bus costs. */

function timesFloor(results: readonly Result[], floor: Result) {
  return results.map(({ way, wholeMs, hookMs, agentCpuMs, hooksCpuMs }) => ({
    way,
    wholeMs,
    hookMs,
    agentCpuMs,
    hooksCpuMs,
    timesFloor: hookMs / floor.hookMs,
  }));
}

export async function bridge(rig: Rig): Promise<Section> {
  const inputs = [
    { input: '50 tool calls', hook: 'toolCallback', work: toolCalls, warmUp: 30 },
    {
      input: '200 messages',
      hook: 'modelCallback',
      work: (seed: number) => ({ seed, messageBytes: 3000, steps: 1, startWith: 200 }),
      warmUp: 10,
    },
  ] as const;
  const rows = [];
  for (const { input, hook, ...plan } of inputs) {
    if (rows.length > 0) await rig.closeAll();
    const start = (transport: Transport) => startContender(rig, transport, [hook]);
    const contenders = await Promise.all([start('no hooks'), start('undici'), start('hookbus'), start('bridge')]);
    const [, undici, ...ours] = await race(rig, contenders, { ...plan, rounds: 15, block: 1 });
    rows.push(...on(input, timesFloor([undici, ...ours], undici)));
  }
  return { title: 'Three HTTP endpoints, called directly, as workers, and through bridges', rows, targets: [] };
}

export async function largeMessages(rig: Rig): Promise<Section> {
  const hooks: HookKind[] = ['modelCallback', 'toolGuard'];
  const start = (transport: Transport) => startContender(rig, transport, hooks);
  const contenders = await Promise.all([start('no hooks'), start('undici'), start('hookbus')]);
  const rows = [];
  for (const [input, messageBytes, rounds] of [
    ['100 bytes', 100, 200],
    ['100 KB', 1e5, 30],
    ['4 MB', 4e6, 4],
  ] as const) {
    const work = (seed: number) => ({ seed, messageBytes, steps: 1 });
    const results = await race(rig, contenders, { work, rounds, warmUp: rounds, block: 1 });
    rows.push(...on(input, timesFloor(results, results[1])));
  }
  return {
    title: 'The first turn of a conversation that is not stored, by the size of each message',
    rows,
    targets: [],
  };
}

export async function tracing(rig: Rig): Promise<Section> {
  let exports = 0;
  const collector = createServer((request, response) => {
    exports++;
    request.resume().on('end', () => response.end());
  });
  await once(collector.listen(0, '127.0.0.1'), 'listening');
  // It stays up for the spans that the processes send as they end.
  collector.unref();
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(collector.address() as AddressInfo).port}`,
    OTEL_TRACES_SAMPLER: 'always_on',
  };

  const contenders = await Promise.all([
    startContender(rig, 'hookbus', ['toolCallback'], { name: 'tracing off' }),
    startContender(rig, 'hookbus', ['toolCallback'], { name: 'tracing on', env }),
  ]);
  const [off, traced] = await race(rig, contenders, { work: toolCalls, rounds: 20, warmUp: 40, block: 1 });
  if (exports === 0) throw new Error('No spans were exported.');
  return {
    title: 'An invocation of 50 tool calls, with every span sent over OTLP',
    rows: [off, traced],
    targets: [atMost(1.6, 'time over that with tracing off', traced.wholeMs / off.wholeMs)],
  };
}

export async function fiveGuards(rig: Rig): Promise<Section> {
  const contenders = await Promise.all([
    startWithProviders(rig, 'no guard', []),
    startWithProviders(rig, 'five guards', ['fiveGuardsOf20Ms']),
  ]);
  const work = (seed: number) => ({ seed, messageBytes: 400, steps: 10 });
  const [, guarded] = await race(rig, contenders, { work, rounds: 6, warmUp: 4, block: 1, hookCalls: 50 });
  const msPerCall = guarded.hookMs / 10;
  return {
    title: 'Five guards of 20 ms each, on each of ten tool calls',
    rows: [{ way: guarded.way, msPerCall }],
    targets: [atMost(25, 'time added to a call', msPerCall, ' ms')],
  };
}

export async function unmatchedHooks(rig: Rig): Promise<Section> {
  const contenders = await Promise.all([
    startWithProviders(rig, '3 hooks', ['threeCallbacks']),
    startWithProviders(rig, '203 hooks', ['threeCallbacks', 'forOtherTools']),
  ]);
  const plan = { work: toolCalls, rounds: 40, warmUp: 30, block: 1, hookCalls: 150 };
  const [few, many] = await race(rig, contenders, plan);
  const strayCalls = (await contenders[1].hosts[1]?.call('hookCalls')) ?? Number.NaN;
  return {
    title: 'An invocation of 50 tool calls, with 200 more hooks that are for other tools',
    rows: [few, many],
    targets: [atMost(1.05, 'time', many.wholeMs / few.wholeMs), atMost(0, 'calls to those hooks', strayCalls, '')],
  };
}

/** Ten, and a fifth more for noise. */
const LINEAR = 12;

export async function tenTimes(rig: Rig): Promise<Section> {
  const [three, thirty] = await Promise.all([
    startWithProviders(rig, '3 hooks', ['threeCallbacks']),
    startWithProviders(rig, '30 hooks', ['thirtyCallbacks']),
  ]);
  const loads = [
    { contender: three, hooks: 3, atOnce: 100 },
    { contender: thirty, hooks: 30, atOnce: 100 },
    { contender: three, hooks: 3, atOnce: 1000 },
  ];
  const run = async ({ contender, hooks, atOnce }: { contender: Contender; hooks: number; atOnce: number }) => {
    const before = await usageOf(contender);
    const work = { seed: 1, messageBytes: 400, steps: 3 };
    const ms = await contender.agents[0].call('invokeMany', work, { total: atOnce, width: atOnce });
    const calls = (await usageOf(contender)).hookCalls - before.hookCalls;
    if (calls < atOnce * hooks * work.steps) throw new Error(`With ${contender.name}, a hook was skipped.`);
    return ms;
  };
  const times = (await rig.measuring(() => interleave(loads, { rounds: rig.scaled(5), warmUp: 1 }, run))).map(median);
  const [base = 0, moreHooks = 0, moreAtOnce = 0] = times;
  return {
    title: 'Ten times as much, on invocations of three tool calls',
    rows: loads.map(({ contender, atOnce }, index) => ({ way: contender.name, atOnce, ms: times[index] })),
    targets: [
      atMost(LINEAR, 'time for ten times the hooks', moreHooks / base),
      atMost(LINEAR, 'time for ten times the invocations at once', moreAtOnce / base),
    ],
  };
}
