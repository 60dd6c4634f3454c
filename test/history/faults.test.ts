import { connectOperator, planErasure } from 'hookbus/bus';
import { DecisionLog } from 'hookbus/guards';
import { describe, vi } from 'vitest';
import { filesWith } from '../bus/store-support/files.js';
import { chatAgent } from '../bus/support/agents.js';
import { test } from '../bus/support/rig.js';
import { Cluster } from '../chaos/src/rig/cluster.js';
import { OLD_NATS } from '../support/old-nats.js';
import { runsIn } from './support.js';

vi.setConfig({ testTimeout: 90_000 });

async function logged(rig, options, onTestFinished) {
  const log = new DecisionLog({ attributes: ['customer'], nats: { ...rig.options, ...options } });
  onTestFinished(() => log.close());
  await rig.serve(log, options);
  const [bus, operator] = await Promise.all([rig.bus(options), connectOperator({ ...rig.options, ...options })]);
  onTestFinished(() => operator.close());
  const say = (customer) => chatAgent({ bus }).invoke('hi', { attributes: { customer } });
  for (const customer of ['ann-secret', 'bob']) await say(customer);
  await runsIn(operator.history, 2);
  const erase = async () =>
    (await planErasure({ customer: 'ann-secret' }, { sessions: bus.sessions, operator })).carryOut();
  return { history: operator.history, say, erase };
}

describe.concurrent('the history', () => {
  test("keeps no erased record in the server's files, nor after a restart", async ({ rig, expect, onTestFinished }) => {
    const nats = await rig.ownServer();
    const { erase } = await logged(rig, {}, onTestFinished);
    const { streams } = await rig.client();
    const stored = await Promise.all(
      [1, 2].map((seq) => streams.getMessage(`hookbus+${rig.namespace}+history`, { seq })),
    );
    const copies = async () =>
      (await Promise.all(stored.map(({ data }) => filesWith(Buffer.from(data), nats)))).flat().length;
    await expect.poll(copies).toBe(2);

    expect(await erase()).toMatchObject({ runs: 1 });
    await expect.poll(copies).toBe(1);
    await nats.restart();
    expect(await runsIn((await rig.operator()).history, 1)).toMatchObject([{ attributes: { customer: 'bob' } }]);
  });

  test.skipIf(OLD_NATS)('is read, written and erased when its leader dies', async ({ rig, expect, onTestFinished }) => {
    const cluster = await Cluster.start();
    onTestFinished(() => cluster.stop());
    const { history, say, erase } = await logged(rig, { servers: cluster.urls }, onTestFinished);
    await cluster.whole();
    await (await cluster.leaderOf(`hookbus+${rig.namespace}+history`)).kill();

    const [found, said] = await Promise.all([history.search({ attributes: { customer: 'bob' } }), say('cy')]);
    expect([found.runs.length, said.text]).toEqual([1, 'ok']);
    expect(await erase()).toMatchObject({ runs: 1 });
    await expect.poll(() => history.usage(), { timeout: 45_000 }).toMatchObject([{ runs: 2 }]);
  });
});
