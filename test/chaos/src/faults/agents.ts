import { setTimeout as delay } from 'node:timers/promises';
import { greatest } from '../figure.js';
import { entriesOf } from '../journal.js';
import type { Order } from '../order.js';
import { MANAGER } from '../people.js';
import type { Rig } from '../rig/rig.js';
import { until } from '../until.js';
import type { Fault } from './fault.js';

const PARKED = 40;
/** Makes what a worker holds for an invocation large enough to weigh. */
const PADDING = 'x'.repeat(200_000);
/** Long enough for workers to take the agent for lost, and shorter than a conversation's claim. */
const FREEZE_MS = 8000;

/** The agents die with large invocations in the middle of their tools. */
export const killAgent: Fault = {
  harmless: false,
  async inflict(rig, random) {
    const { fleet, load, journals } = rig;
    const weighLedgers = async () => {
      const bytes = await Promise.all(fleet.running('ledger').map((ledger) => ledger.tell({ do: 'weigh' })));
      return bytes.reduce((sum, own) => sum + own);
    };
    const restingBytes = await weighLedgers();
    const parked = await park(rig, PARKED, { toolMs: 3_600_000, padding: PADDING });
    const holdingBytes = await weighLedgers();

    // One after the other, so that the load always has an agent.
    const killedAt = new Map<string, number>();
    for (const agent of random.shuffle(fleet.running('agent'))) {
      killedAt.set(agent.name, Date.now());
      await agent.end('SIGKILL');
      await fleet.replenish();
    }
    await load.landed();
    const waits = () => {
      const concluded = entriesOf(journals.read(), 'served').filter(({ agentLost }) => agentLost);
      return load.receipts
        .filter(({ order }) => parked.includes(order))
        .map(
          ({ order, agent }) =>
            Number(concluded.find((entry) => entry.order === order)?.at) - Number(killedAt.get(agent)),
        );
    };
    // The checker names the invocations that nobody concluded.
    await until('agent_lost', () => !waits().some(Number.isNaN), 20_000).catch(() => {});
    const keptShare = ((await weighLedgers()) - restingBytes) / (holdingBytes - restingBytes);
    return [
      { what: 'longest wait for agent_lost', value: greatest(waits()), unit: 'ms', atMost: 10_000 },
      { what: 'their memory that workers still hold', value: 100 * keptShare, unit: '%', atMost: 10 },
    ];
  },
};

export const freezeAgent: Fault = {
  harmless: false,
  async inflict(rig, random) {
    const agents = rig.fleet.running('agent');
    const victim = random.pick(agents);
    await park(rig, agents.length, { toolMs: 1000 });
    victim.signal('SIGSTOP');
    await delay(FREEZE_MS);
    victim.signal('SIGCONT');
  },
};

export const rollAgents: Fault = {
  harmless: true,
  inflict: ({ fleet }) => fleet.roll('agent'),
};

/** Not a fault that the bus should survive: an agent that leaves a service out, for the checker to catch. */
function agentWithOnly(services: string, calls: Order['calls']): Fault {
  return {
    harmless: false,
    async inflict({ fleet, load }) {
      const rogue = await fleet.start('agent', { flags: ['--allow', services, '--approver', MANAGER.identity] });
      await Promise.all(fleet.running('agent').map(() => load.send({ calls })));
      await rogue.end('SIGTERM');
    },
  };
}

export const plantedBypass = agentWithOnly('ledger,masker,audit', ['forbidden']);
export const plantedLeak = agentWithOnly('policy,ledger,audit', ['plain']);

/** Spreads invocations over the agents, and resolves with their ids once each is in its tool. */
async function park({ load, journals }: Rig, count: number, shape: Partial<Order>): Promise<string[]> {
  const ids = Array.from({ length: count }, (_, index) => `parked${load.sent + index}`);
  const ended = new Set<string>();
  for (const id of ids) void load.send({ ...shape, id, calls: ['plain'] }).then(() => ended.add(id));
  const hasRun = (id: string) => journals.read().some(({ kind, order }) => kind === 'ran' && order === id);
  await until('tools to start', () => ids.every((id) => ended.has(id) || hasRun(id)));
  return ids.filter(hasRun);
}
