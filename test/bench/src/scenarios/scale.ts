import { setTimeout as delay } from 'node:timers/promises';
import { interleave, median, sum } from '../measure.js';
import { atLeast, atMost, type Section } from '../report.js';
import { type Contender, startContender, startWithProviders, usageOf } from '../rig/contender.js';
import type { Rig } from '../rig/rig.js';

/** More replicas, and more conversations. */

function withSlowGuard(rig: Rig, count: number): Promise<Contender> {
  const guards = Array.from({ length: count }, () => 'guardOf20Ms' as const);
  return startWithProviders(rig, `${count} of 2 at a time`, guards, { concurrency: 2 });
}

/** Judged calls a second, while 32 conversations each take one turn after another. */
async function steadyRate({ agents: [agent], hosts }: Contender, round: number): Promise<number> {
  const judged = async () => sum(await Promise.all(hosts.map((host) => host.call('hookCalls'))));
  let talking = true;
  const converse = async (sessionId: string) => {
    for (let turn = 0; talking; turn++) {
      const work = { seed: round * 1000 + turn, messageBytes: 200, steps: 1, callsPerStep: 4 };
      const { toolsRun } = await agent.call('invoke', { ...work, stored: { sessionId, window: 4 } });
      if (toolsRun !== work.callsPerStep) throw new Error('A tool call did not pass its guard.');
    }
  };
  const conversations = Promise.all(Array.from({ length: 32 }, (_, index) => converse(`chat-${index}`)));
  await delay(500);
  const [before, started] = [await judged(), performance.now()];
  await delay(2000);
  const rate = (((await judged()) - before) * 1000) / (performance.now() - started);
  talking = false;
  await conversations;
  return rate;
}

export async function replicas(rig: Rig): Promise<Section> {
  const contenders = await Promise.all([withSlowGuard(rig, 1), withSlowGuard(rig, 4)]);
  // One replica is the limit even while it is cold, so only the four need a warm-up.
  await steadyRate(contenders[1], 100);
  const rates = await rig.measuring(() => interleave(contenders, { rounds: rig.scaled(2), warmUp: 0 }, steadyRate));
  const [one = 0, four = 0] = rates.map(median);
  return {
    title: 'A guard of 20 ms that gets the history, for 32 stored conversations that keep returning',
    rows: [one, four].map((callsPerSecond, index) => ({ replicas: contenders[index]?.name, callsPerSecond })),
    targets: [atLeast(3.5, 'throughput of 4 replicas over that of 1', four / one)],
  };
}

export async function conversations(rig: Rig): Promise<Section> {
  const contender = await startContender(rig, 'hookbus', ['modelCallback']);
  const { agents, hosts } = contender;
  const work = { seed: 1, messageBytes: 3000, steps: 0, stored: { sessionId: 'visitor', window: 40 } };
  const total = rig.scaled(25_000);
  const rows = [];
  for (let first = 0; first < 4 * total; first += total) {
    const before = await usageOf(contender);
    const ms = await rig.measuring(() => agents[0].call('invokeMany', work, { first, total, width: 128 }));
    const after = await usageOf(contender);
    rows.push({
      conversations: first + total,
      perSecond: (total * 1000) / ms,
      agentCpuMs: (after.agentCpuMs - before.agentCpuMs) / total,
      hooksCpuMs: (after.hooksCpuMs - before.hooksCpuMs) / total,
      agentMB: await agents[0].call('heapMB'),
      workerMB: Math.max(...(await Promise.all(hosts.map((host) => host.call('heapMB'))))),
    });
  }
  // By the first row, every cache has reached its bound.
  const [full, last] = [rows[0], rows[3]] as [(typeof rows)[0], (typeof rows)[0]];
  return {
    title: 'Stored conversations of one turn each, with the memory that stays in use',
    rows,
    targets: [
      atMost(1.05, "the agent's heap at the end, over that after a quarter", last.agentMB / full.agentMB),
      atMost(1.05, "a worker's heap at the end, over that after a quarter", last.workerMB / full.workerMB),
    ],
  };
}
