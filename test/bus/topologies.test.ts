import { connectKeyValue } from 'hookbus/bus';
import { freePort, startNats } from 'hookbus/testing';
import { describe, vi } from 'vitest';
import { Proxy } from '../chaos/src/rig/proxy.js';
import { OLD_NATS } from '../support/old-nats.js';
import { observer } from './store-support/filling.js';
import { startNodes } from './store-support/nodes.js';
import { act, refusing, texts } from './support/agents.js';
import { test } from './support/rig.js';
import { read, say } from './support/sessions.js';

vi.setConfig({ testTimeout: 120_000 });

/** Uses every part of the store, and resolves with the numbers of copies that its streams have. */
async function useStore(rig, expect) {
  const seen = [];
  await rig.serve(refusing('policy'));
  await rig.serve(observer('audit', ({ id }) => void seen.push(id)));
  const bus = await rig.bus();
  await say(bus, 'talk', 'hi', { bus });
  expect(texts((await read(bus, 'talk')).transcript)).toEqual(['hi', 'ok']);
  await expect.poll(() => seen.length).toBe(2);
  expect(await act(bus)).toBe('policy says no');
  return copies(rig);
}

async function copies(rig) {
  const streams = await (await rig.client()).streams.list().next();
  return [...new Set(streams.map(({ config }) => config.num_replicas))];
}

test.concurrent('a named leaf node keeps one copy', async ({ rig, expect, onTestFinished }) => {
  const port = await freePort();
  const hub = await startNats({ jetstream: false, config: `leafnodes { listen: "127.0.0.1:${port}" }` });
  onTestFinished(hub.stop);
  await rig.ownServer({ config: `server_name: edge\nleafnodes { remotes: [{ url: "nats://127.0.0.1:${port}" }] }` });
  expect(await useStore(rig, expect)).toEqual([1]);
});

describe.skipIf(OLD_NATS).concurrent('a cluster', () => {
  test('of two keeps two copies, and three once a third server joins', async ({ rig, expect, onTestFinished }) => {
    const { nodes, grow } = await startNodes(2, onTestFinished);
    [rig.nats] = nodes;
    await expect(rig.bus({ storeReplicas: 3 })).rejects.toThrow(/can't keep 3 copies.*--store-replicas/);
    expect(await useStore(rig, expect)).toEqual([2]);

    await grow();
    const restarted = async () => {
      await (await rig.serve(observer('audit'))).close();
      await read(await rig.bus(), 'talk');
      return copies(rig);
    };
    await expect.poll(restarted, { timeout: 60_000, interval: 1000 }).toEqual([3]);
    expect(await act(await rig.bus())).toBe('policy says no');
  });

  test('tells writers that race for a key, an order or a conversation who won', async ({
    rig,
    expect,
    onTestFinished,
  }) => {
    [rig.nats] = (await startNodes(3, onTestFinished)).nodes;
    expect(await useStore(rig, expect)).toEqual([3]);
    const each = <T>(work: (index: number) => Promise<T>) => Promise.all([0, 1, 2, 3, 4, 5].map(work));

    const buckets = await each(() => connectKeyValue({ ...rig.options, bucket: 'counts', ttlMs: 60_000 }));
    onTestFinished(() => each((index) => buckets[index].close()));
    const [operators, buses] = [await each(() => rig.operator()), await each(() => rig.bus())];
    const signal = AbortSignal.timeout(60_000);
    for (let round = 0; round < 5; round++) {
      await each((index) => buckets[index].update('n', (count = '0') => String(Number(count) + 1), signal));
      await each((index) => operators[index].order('enabled', { service: 'policy', by: `operator ${index}` }));
      const key = { agent: 'agent', sessionId: `race-${round}` };
      const claims = await each((index) => buses[index].sessions.claim(key, signal).catch(({ code }) => code));
      expect(claims.filter((claim) => claim === 'busy')).toHaveLength(5);
    }
    expect(await buckets[0].get('n')).toBe('30');
  });

  test('never lets an agent on a cut-off leader miss a new guard, and moves it', async ({
    rig,
    expect,
    onTestFinished,
  }) => {
    const { nodes, isolate } = await startNodes(3, onTestFinished);
    [rig.nats] = nodes;
    await rig.operator();
    const catalog = `KV_hookbus-${rig.namespace}`;
    const leader = Number((await (await rig.client()).streams.info(catalog)).cluster.leader.slice(1));
    const other = nodes[(leader + 1) % 3];
    rig.nats = nodes[leader];
    // One agent knows only the leader. Another knows a second server too, but is pushed onto the leader.
    const way = await Proxy.start([other.port]);
    onTestFinished(() => way.close());
    const pinned = await rig.bus();
    const mobile = await rig.bus({ servers: [rig.nats.url, `nats://127.0.0.1:${way.ports[0]}`] });
    way.cut();
    for (const bus of [pinned, mobile]) await expect.poll(() => act(bus)).toBe('ran');
    way.mend();

    const { streams } = await rig.client();
    isolate(leader);
    // From now on the others may have elected a leader, while this one still answers.
    const isUnheard = ({ active }) => active > 4e9;
    await expect.poll(async () => (await streams.info(catalog)).cluster.replicas.every(isUnheard)).toBe(true);
    const outcome = act(pinned).catch(({ code }) => code);
    expect((await streams.info(catalog)).cluster.leader).toBe(`n${leader}`);

    rig.nats = other;
    await vi.waitFor(() => rig.serve(refusing('policy')), { timeout: 45_000, interval: 500 });
    expect(await act(mobile)).toBe('policy says no');
    expect(await outcome).toBe('unavailable');
  });
});
