import { setTimeout as delay } from 'node:timers/promises';
import { durationOf, greatest } from '../figure.js';
import type { Fault } from './fault.js';

const CONCURRENCY = 2;
const MAX_QUEUE = 8;
const HOOK_MS = 400;
const CALLS_PER_SECOND = (CONCURRENCY * 1000) / HOOK_MS;
const SECONDS = 8;
const AFTERWARDS = 20;

/** The policy is down to one small, slow replica, which is offered ten times what it can judge. */
export const flood: Fault = {
  harmless: false,
  async inflict(rig) {
    const { fleet, load } = rig;
    load.pause();
    await load.landed();
    await fleet.kill('policy');
    const flags = ['--concurrency', `${CONCURRENCY}`, '--max-queue', `${MAX_QUEUE}`];
    const worker = await fleet.start('policy', { flags });
    await worker.tell({ do: 'slow', ms: HOOK_MS });
    const restingBytes = await worker.tell({ do: 'weigh' });

    const from = Date.now();
    const bytes: number[] = [];
    load.start(10 * CALLS_PER_SECOND, { calls: ['plain'] });
    for (let second = 0; second < SECONDS; second++) {
      await delay(1000);
      bytes.push(await worker.tell({ do: 'weigh' }));
    }
    load.pause();
    await load.landed();
    const failed = rig.receiptsSince(from).filter(({ failure }) => failure);
    const overloaded = failed.filter(({ failure }) => failure?.code === 'overloaded');

    await worker.tell({ do: 'slow', ms: 0 });
    let failedAfterwards = 0;
    for (let count = 0; count < AFTERWARDS; count++) if ((await load.send()).failure) failedAfterwards++;
    await worker.end('SIGTERM');
    await fleet.replenish();
    load.start();
    return [
      { what: 'slowest "overloaded"', value: greatest(overloaded.map(durationOf)), unit: 'ms', atMost: 1000 },
      { what: 'failures of another kind', value: failed.length - overloaded.length, unit: '', atMost: 0 },
      {
        what: "growth of the worker's memory",
        value: (greatest(bytes) - restingBytes) / 2 ** 20,
        unit: 'MiB',
        atMost: 8,
      },
      { what: 'failed invocations afterwards', value: failedAfterwards, unit: '', atMost: 0 },
    ];
  },
};
