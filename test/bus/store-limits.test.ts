import { connectKeyValue } from 'hookbus/bus';
import { describe, vi } from 'vitest';
import { OLD_NATS } from '../support/old-nats.js';
import { startHookbus } from '../support/processes.js';
import { accountOf, MIB, observer, serverOf } from './store-support/filling.js';
import { startNodes } from './store-support/nodes.js';
import { test } from './support/rig.js';
import { say } from './support/sessions.js';

vi.setConfig({ testTimeout: 90_000 });

/** Makes one stream of each kind, and resolves with their `max_bytes`. */
async function makeStreams(rig, expect, options = {}) {
  const failing = observer('audit', () => Promise.reject(new Error('broken')));
  await rig.serve(failing, { ...options, observerRetryDelaysMs: [] });
  const bus = await rig.bus(options);
  await say(bus, 'talk', 'hi', { bus });
  const counts = await connectKeyValue({ ...rig.options, ...options, bucket: 'counts', ttlMs: 60_000 });
  await counts.update('key', () => '1', AbortSignal.timeout(10_000));
  await counts.close();
  const operator = await rig.operator();
  await expect.poll(() => operator.queues()).toMatchObject([{ setAside: 2 }]);
  return limitsOf(rig);
}

async function limitsOf(rig) {
  const streams = await (await rig.client()).streams.list().next();
  const kindOf = (name) => name.split('+')[2] ?? (name.endsWith('counts') ? 'bucket' : 'catalog');
  return Object.fromEntries(streams.map(({ config }) => [kindOf(config.name), config.max_bytes]));
}

describe.concurrent('streams', () => {
  test('reserve nothing by default', async ({ rig, expect }) => {
    await rig.ownServer();
    expect(Object.values(await makeStreams(rig, expect))).toEqual([-1, -1, -1, -1, -1, -1]);
  });

  test('get the limits that are given', async ({ rig, expect }) => {
    await rig.ownServer();
    const limits = { queue: 2e6, aside: 3e6, bucket: 4e6, claims: 5e6, catalog: 6e6 };
    const storeLimits = { conversations: 1e6, ...limits };
    expect(await makeStreams(rig, expect, { storeLimits })).toEqual({ sessions: 1e6, ...limits });
  });

  test.for([
    ['with a limit', accountOf('max_file: 200MB, max_bytes_required: true'), 200 * MIB],
    ['with none', `${serverOf(200e6)}\n${accountOf('max_bytes_required: true')}`, 200e6],
    [
      'and caps each stream',
      accountOf('max_file: 1GB, disk_max_stream_bytes: 5MB, max_bytes_required: true'),
      31 * MIB,
    ],
  ])('fit an account that demands max_bytes, %s', async ([, config, room], { rig, expect }) => {
    await rig.ownServer({ config });
    const limits = await makeStreams(rig, expect);
    expect(Object.keys(limits)).toHaveLength(6);
    expect(Math.min(...Object.values(limits))).toBeGreaterThan(MIB);
    expect(limits.sessions).toBeGreaterThan(room / 8);
    expect(Object.values(limits).reduce((sum, bytes) => sum + bytes)).toBeLessThan(room);
  });

  test.skipIf(OLD_NATS)('fit such an account in a cluster', async ({ rig, expect, onTestFinished }) => {
    [rig.nats] = (await startNodes(3, onTestFinished, accountOf('max_file: 600MB, max_bytes_required: true'))).nodes;
    const limits = await makeStreams(rig, expect);
    expect(Object.keys(limits)).toHaveLength(6);
    expect(limits.sessions).toBeGreaterThan(50 * MIB);
  });

  test('that are too large for the server are refused, with the way out', async ({ rig, expect }) => {
    await rig.ownServer({ config: serverOf(10 * MIB) });
    await expect(rig.serve(observer('audit'), { storeLimits: { queue: 20 * MIB } })).rejects.toThrow(
      /can't reserve 20971520 bytes for the stream .*queue\+audit\+log.*lower "queue"/,
    );
    await expect(rig.bus({ storeLimits: { queues: MIB } })).rejects.toThrow('queues');
  });

  test("follow the command's flags, which win over its variables", async ({ rig, expect }) => {
    const { url } = await rig.ownServer();
    const ls = (args, env) => startHookbus(['ls', '--servers', url, ...args], { env }).exited;
    expect((await ls([], { HOOKBUS_STORE_REPLICAS: '3' })).stderr).toContain("can't keep 3 copies");
    expect((await ls(['--store-replicas', 'many'], {})).stderr).toContain('Give a number from 1 to 5');
    const env = { HOOKBUS_STORE_LIMITS: 'catalog=1MiB', HOOKBUS_STORE_REPLICAS: '3' };
    expect(await ls(['--store-limits', 'catalog=2MiB', '--store-replicas', '1'], env)).toMatchObject({ code: 0 });
    expect(await limitsOf(rig)).toEqual({ catalog: 2 * MIB });
  });
});
