import { setTimeout as delay } from 'node:timers/promises';
import { groupBy } from '../check/evidence.js';
import { durationOf, type Figure, greatest, medianDuration } from '../figure.js';
import { entriesOf } from '../journal.js';
import type { Member } from '../rig/member.js';
import type { Rig } from '../rig/rig.js';
import { until } from '../until.js';
import type { Fault } from './fault.js';

const SERVICES = ['policy', 'ledger', 'masker', 'audit'] as const;
/** Longer than the targets, so that waking or replacing a replica can't be what meets them. */
const ABSENCE_MS = 3000;
/** Twice what it takes for a silent replica to be replaced. */
const SLOW_MS = 1500;
const BLOCK_MS = 2000;

/** One replica of each service in turn gets the signal, in the middle of a hook. */
function strikeReplicas(signal: 'SIGKILL' | 'SIGSTOP', atMost: number): Fault {
  return {
    harmless: true,
    async inflict(rig, random) {
      const from = Date.now();
      for (const service of random.shuffle(SERVICES)) {
        const victim = random.pick(rig.fleet.running(service));
        await victim.tell({ do: 'strike', signal });
        await delay(ABSENCE_MS);
        victim.signal('SIGCONT');
      }
      await rig.load.landed();
      const receipts = rig.receiptsSince(from);
      // Few invocations meet the victim, so the median is what the others took.
      const value = greatest(receipts.map(durationOf)) - medianDuration(receipts);
      return [{ what: 'longest delay', value, unit: 'ms', atMost }];
    },
  };
}

export const killWorker = strikeReplicas('SIGKILL', 500);
export const freezeWorker = strikeReplicas('SIGSTOP', 2000);

export const rollWorkers: Fault = {
  harmless: true,
  async inflict({ fleet }, random) {
    for (const service of random.shuffle(SERVICES)) await fleet.roll(service);
  },
};

/** Two replicas of the policy are struck at once, so a call may meet both. */
export const killAndFreeze: Fault = {
  harmless: false,
  async inflict({ fleet }, random) {
    const [killed, frozen] = random.shuffle(fleet.running('policy')) as [Member, Member];
    await Promise.all([
      killed.tell({ do: 'strike', signal: 'SIGKILL' }),
      frozen.tell({ do: 'strike', signal: 'SIGSTOP' }),
    ]);
    await delay(ABSENCE_MS);
    frozen.signal('SIGCONT');
  },
};

/** The input is the cause, so a replica that takes the call over blocks too. The ledger has no third one. */
export const blockHook: Fault = {
  harmless: true,
  async inflict({ load }, random) {
    for (const service of random.shuffle(['policy', 'ledger'] as const)) {
      await load.send({ calls: ['plain'], blocks: { service, ms: BLOCK_MS } });
      // The second replica began to block later, and so ends later.
      await delay(BLOCK_MS);
    }
  },
};

export const slowWorker: Fault = {
  harmless: true,
  async inflict({ fleet, load, journals }, random) {
    const slow = random.pick(fleet.running('policy'));
    await slow.tell({ do: 'slow', ms: SLOW_MS });
    const from = Date.now();
    const begun = () => entriesOf(journals.read(), 'judging').filter(({ at }) => at >= from);
    await delay(ABSENCE_MS);
    await until('the slow replica to get a call', () => begun().some(({ by }) => by === slow.name));
    await slow.tell({ do: 'slow', ms: 0 });
    await load.landed();
    const sends = [...groupBy(begun(), ({ hook, eventId }) => `${hook} ${eventId}`).values()];
    return [{ what: 'hooks sent twice', value: sends.filter(({ length }) => length > 1).length, unit: '', atMost: 0 }];
  },
};

export const loseGuard: Fault = {
  harmless: false,
  inflict: (rig) =>
    loseReplicas(rig, rig.fleet.running('policy'), {
      what: 'one replica returns',
      bringBack: async () => (await rig.fleet.start('policy')).startedAt as number,
    }),
};

interface Remedy {
  readonly what: string;
  /** Resolves with the time from which invocations should work again. */
  bringBack(): Promise<number>;
}

/** Kills all that can judge for the policy, and measures how soon invocations fail, and how soon they work again. */
export async function loseReplicas(rig: Rig, victims: readonly Member[], remedy: Remedy): Promise<Figure[]> {
  const goneAt = Date.now();
  await Promise.all(victims.map((victim) => victim.end('SIGKILL')));
  await delay(ABSENCE_MS);
  await rig.load.landed();
  const waits = rig
    .receiptsSince(goneAt)
    .filter(({ failure }) => failure)
    .map(({ failure, startedAt, endedAt }) =>
      failure?.code === 'unavailable' ? endedAt - Math.max(startedAt, goneAt) : Number.NaN,
    );

  const backAt = await remedy.bringBack();
  await delay(2000);
  await rig.load.landed();
  const since = rig.receiptsSince(backAt);
  const lastFailure = since.findLastIndex(({ failure }) => failure);
  const recoveredAt = since[lastFailure + 1]?.endedAt ?? Number.NaN;
  return [
    { what: 'longest wait for "unavailable"', value: greatest(waits), unit: 'ms', atMost: 2000 },
    { what: `recovery after ${remedy.what}`, value: recoveredAt - backAt, unit: 'ms', atMost: 1000 },
  ];
}
