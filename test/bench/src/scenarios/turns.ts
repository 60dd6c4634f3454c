import { type Plan, type Result, race } from '../race.js';
import { atLeast, atMost, type Section } from '../report.js';
import { type Contender, startContender, type Topology } from '../rig/contender.js';
import type { Rig } from '../rig/rig.js';
import type { Transport } from '../ways/way.js';
import type { HookKind } from '../work/hook-bodies.js';
import type { Work } from '../work/script.js';

/**
 * Whole chat turns: a prompt, two model calls and one tool call, on a stored conversation, by a new `Agent`. Each of
 * three services has a callback that reads every message, and a guard on the tool call.
 */

const HOOKS: HookKind[] = ['modelCallback', 'toolGuard'];
/** It is odd, so that with two agent processes each turn of a conversation comes from the other one. */
const CONVERSATIONS = 3;
const WARM_UP_TURNS = 600;

const warmed = new WeakSet<object>();

function turnOf(sessionId: string, window: number, seed: number): Work {
  return { seed, messageBytes: 3000, steps: 1, stored: { sessionId, window } };
}

/** The figures are for services that have been up a while, and Node needs hundreds of turns to compile its hot paths. */
async function warmUp(rig: Rig, { agents }: Contender): Promise<void> {
  for (const agent of agents.filter((cold) => !warmed.has(cold))) {
    const work = turnOf(`warm-up-${agents.indexOf(agent)}`, 12, 0);
    for (let turn = 0; turn < rig.scaled(WARM_UP_TURNS / 20); turn++) {
      await agent.call('invokeMany', { ...work, seed: turn }, { total: 20, width: 20 });
    }
    warmed.add(agent);
  }
}

async function startThree(rig: Rig, { agents, replicas }: Topology = {}) {
  const contenders = await Promise.all([
    startContender(rig, 'no hooks', HOOKS, { agents }),
    startContender(rig, 'hookbus', HOOKS, { agents, replicas }),
    // A webhook keeps nothing, so a second replica would only leave each half as warm.
    startContender(rig, 'undici', HOOKS, { agents }),
  ]);
  await Promise.all(contenders.map((contender) => warmUp(rig, contender)));
  return contenders;
}

/** Stores the conversation of `work`, with a full window that no hook has seen. */
function store({ agents }: Contender, work: Work) {
  return agents[0].call('store', { ...work, seed: work.seed + 100_000, startWith: work.stored?.window });
}

async function returningTurns(
  contenders: readonly Contender[],
  windowOf: (contender: Contender) => number,
  rounds: number,
): Promise<Plan> {
  const work: Plan['work'] = (number, contender) =>
    turnOf(`chat-${number % CONVERSATIONS}`, windowOf(contender), number + 1);
  for (const contender of contenders) {
    for (let number = 0; number < CONVERSATIONS; number++) await store(contender, work(number, contender));
  }
  return { work, rounds, warmUp: Math.max(8, rounds / 4), block: CONVERSATIONS };
}

function against(title: string, wanted: number, rows: readonly [Result, Result, Result]): Section {
  const [, hookbus, undici] = rows;
  return {
    title,
    rows,
    targets: [atLeast(wanted, "hook time's speed against undici", undici.hookMs / hookbus.hookMs)],
  };
}

function turns(messages: number, rounds: number, wanted: number, topology?: Topology) {
  return async (rig: Rig): Promise<Section> => {
    const contenders = await startThree(rig, topology);
    const rows = await race(rig, contenders, await returningTurns(contenders, () => messages, rounds));
    const where = topology ? ', with two agent processes in turn and two replicas of each service' : '';
    return against(`A chat turn on ${messages} stored messages of 3 KB${where}`, wanted, rows);
  };
}

export const turn40 = turns(40, 80, 1.2);
export const turn200 = turns(200, 40, 4);
export const turn800 = turns(800, 20, 10);
export const twoAgents = turns(200, 40, 3, { agents: 2, replicas: 2 });

export async function coldReplica(rig: Rig): Promise<Section> {
  const work = (number: number) => turnOf(`cold-${number}`, 800, number);
  const rows = await race(rig, await startThree(rig), { work, prepare: store, rounds: 12, warmUp: 2, block: 1 });
  const section = against('The first turn on replicas that have seen none of the 800 messages', 0.8, rows);
  // The agent's CPU time would include storing each conversation.
  return { ...section, rows: rows.map((row) => ({ ...row, agentCpuMs: undefined })) };
}

export async function storedTurn(rig: Rig): Promise<Section> {
  const start = (messages: number) => startContender(rig, 'no hooks', HOOKS, { name: `${messages} messages` });
  const contenders = await Promise.all([start(40), start(800)]);
  for (const contender of contenders) await warmUp(rig, contender);
  const plan = await returningTurns(contenders, (contender) => (contender === contenders[0] ? 40 : 800), 30);
  const [short, long] = await race(rig, contenders, plan);
  return {
    title: 'A stored turn with no remote hook',
    rows: [short, long].map(({ way, wholeMs, p50Ms, p99Ms, agentCpuMs }) => ({
      way,
      wholeMs,
      p50Ms,
      p99Ms,
      agentCpuMs,
    })),
    targets: [atMost(2, 'time at 800 messages over that at 40', long.wholeMs / short.wholeMs)],
  };
}

export async function fiftyTurns(rig: Rig): Promise<Section> {
  const start = (transport: Transport) => startContender(rig, transport, ['modelCallback']);
  const contenders = await Promise.all([start('no hooks'), start('hookbus'), start('undici')]);
  const work = (seed: number) => ({ seed, messageBytes: 2000, steps: 49 });
  const rows = await race(rig, contenders, { work, rounds: 20, warmUp: 10, block: 1 });
  return against('A run of 50 model calls in one invocation, with messages of 2 KB, not stored or trimmed', 2.5, rows);
}
