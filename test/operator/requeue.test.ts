import { connectOperator } from 'hookbus/bus';
import { describe, vi } from 'vitest';
import { observer } from '../bus/store-support/filling.js';
import { chatAgent } from '../bus/support/agents.js';
import { test } from '../bus/support/rig.js';
import { Cluster } from '../chaos/src/rig/cluster.js';
import { OLD_NATS } from '../support/old-nats.js';

vi.setConfig({ testTimeout: 90_000 });

const PATIENT = { timeout: 30_000 };
const EVENTS = 20;

/** Leaves an observer with events set aside and no worker. Resolves with three operators, and the events' ids. */
async function setAside({ rig, expect, onTestFinished }, options = {}) {
  const operators = await Promise.all([1, 2, 3].map(() => connectOperator({ ...rig.options, ...options })));
  for (const operator of operators) onTestFinished(() => operator.close());
  const failing = observer('audit', () => Promise.reject(new Error('broken')));
  const worker = await rig.serve(failing, { ...options, observerRetryDelaysMs: [] });
  const bus = await rig.bus(options);
  for (let turn = 0; turn < EVENTS / 2; turn++) await chatAgent({ bus }).invoke('hi');
  await expect.poll(() => operators[0].queues(), PATIENT).toMatchObject([{ waiting: 0, setAside: EVENTS }]);
  await worker.close();
  return { operators, ids: (await operators[0].setAside('audit', 'log')).map(({ id }) => id) };
}

describe.concurrent('requeueing', () => {
  test.for(OLD_NATS ? ['one server'] : ['one server', 'a cluster'])(
    'by three operators at once on %s delivers each event once, in order',
    async (where, { rig, expect, onTestFinished }) => {
      const cluster = where === 'a cluster' ? await Cluster.start() : undefined;
      onTestFinished(() => cluster?.stop());
      const options = cluster ? { servers: cluster.urls } : {};
      const { operators, ids } = await setAside({ rig, expect, onTestFinished }, options);

      const counts = await Promise.all(operators.map((operator) => operator.requeue('audit', 'log')));
      expect(await operators[0].queues()).toMatchObject([{ waiting: EVENTS, setAside: 0 }]);
      expect(counts.reduce((sum, count) => sum + count)).toBe(EVENTS);
      const seen = [];
      const mended = observer('audit', ({ id }) => seen.push(id));
      await rig.serve(mended, options);
      await expect.poll(() => seen, PATIENT).toEqual(ids);
    },
  );

  test('loses no event that is set aside again at once', async ({ rig, expect, onTestFinished }) => {
    const [operator] = (await setAside({ rig, expect, onTestFinished })).operators;
    const failing = observer('audit', () => Promise.reject(new Error('still broken')));
    await rig.serve(failing, { observerRetryDelaysMs: [] });
    for (let round = 0; round < 2; round++) {
      expect(await operator.requeue('audit', 'log')).toBe(EVENTS);
      await expect.poll(() => operator.queues(), PATIENT).toMatchObject([{ waiting: 0, setAside: EVENTS }]);
    }
  });

  test('loses no event that a full queue has just refused', async ({ rig, expect, onTestFinished }) => {
    const [operator] = (await setAside({ rig, expect, onTestFinished })).operators;
    const { streams } = await rig.client();
    const limitTo = (max_msgs) => streams.update(`hookbus+${rig.namespace}+queue+audit+log`, { max_msgs });
    await limitTo(5);
    await expect(operator.requeue('audit', 'log')).rejects.toThrow('is full after 5 events');
    await limitTo(-1);
    expect(await operator.requeue('audit', 'log')).toBe(EVENTS - 5);
    expect(await operator.queues()).toMatchObject([{ waiting: EVENTS, setAside: 0 }]);
  });
});
