import { setTimeout as delay } from 'node:timers/promises';
import { groupBy } from '../check/evidence.js';
import { durationOf, greatest, medianDuration } from '../figure.js';
import { entriesOf } from '../journal.js';
import { until } from '../until.js';
import type { Fault } from './fault.js';

const SERVICES = ['policy', 'ledger', 'audit'] as const;
/** Longer than the targets, so that waking or replacing a replica can't be what meets them. */
const ABSENCE_MS = 3000;
/** Twice what it takes for a silent replica to be replaced. */
const SLOW_MS = 1500;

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

/** A version of the policy with one more guard goes out, and is rolled back. */
export const deploy: Fault = {
  harmless: true,
  async inflict({ fleet, load, strictPeriods }) {
    await fleet.roll('policy', { version: '2' });
    const from = Date.now();
    await Promise.all([load.send({ calls: ['risky'] }), delay(2000)]);
    strictPeriods.push({ from, to: Date.now() });
    await fleet.roll('policy');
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
  async inflict(rig) {
    const goneAt = Date.now();
    await rig.fleet.kill('policy');
    await delay(ABSENCE_MS);
    await rig.load.landed();
    const waits = rig
      .receiptsSince(goneAt)
      .filter(({ failure }) => failure)
      .map(({ failure, startedAt, endedAt }) =>
        failure?.code === 'unavailable' ? endedAt - Math.max(startedAt, goneAt) : Number.NaN,
      );

    const backAt = (await rig.fleet.start('policy')).readyAt as number;
    await delay(2000);
    await rig.load.landed();
    const since = rig.receiptsSince(backAt);
    const lastFailure = since.findLastIndex(({ failure }) => failure);
    const recoveredAt = since[lastFailure + 1]?.endedAt ?? Number.NaN;
    return [
      { what: 'longest wait for "unavailable"', value: greatest(waits), unit: 'ms', atMost: 2000 },
      { what: 'recovery after one replica returns', value: recoveredAt - backAt, unit: 'ms', atMost: 1000 },
    ];
  },
};
