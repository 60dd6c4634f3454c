import { connectKeyValue } from 'hookbus/bus';
import { describe, vi } from 'vitest';
import { OLD_NATS, skipOnOldNats } from '../support/old-nats.js';
import {
  accountOf,
  fill,
  fillConversations,
  fillQueues,
  MIB,
  observer,
  operate,
  serverOf,
} from './store-support/filling.js';
import { startNodes } from './store-support/nodes.js';
import { act, chatAgent, refusing, texts } from './support/agents.js';
import { test } from './support/rig.js';
import { logStream, read, say } from './support/sessions.js';

vi.setConfig({ testTimeout: 120_000 });

const STORES = [
  ['a server', serverOf(8 * MIB)],
  ['an account', accountOf('max_file: 8MB')],
  ['an account that demands max_bytes', accountOf('max_file: 8MB, max_bytes_required: true')],
];

/** Whether the server itself would still take a message, which a confined team's worker depends on. */
async function hasRoom(rig) {
  await rig.operator();
  const { js } = await rig.client();
  return js.publish(`$KV.hookbus-${rig.namespace}.spare`, 'x'.repeat(50_000)).then(Boolean, () => false);
}

/** Fills the store as hookbus 0.1.0 did, with writes that only the server stops. */
async function fillToTheBrim(rig) {
  const { js } = await rig.client();
  const subject = `hookbus.${rig.namespace}.sessions.other.bulk.piece`;
  await fill((text) => js.publish(subject, text));
  while (await js.publish(subject).catch(() => false));
  return async () => (await rig.client()).streams.purge(logStream(rig), { filter: subject });
}

describe.concurrent.for(STORES)('operators and new workers still get through on %s', ([, config]) => {
  test('that conversations have filled', async ({ rig, expect }) => {
    await rig.ownServer({ config });
    const bus = await rig.bus({ allow: [] });
    expect(await fillConversations(bus)).toMatchObject({ cause: { code: 'store_full' } });
    expect(await hasRoom(rig)).toBe(true);
    await operate(rig, expect);

    await bus.sessions.delete({ agent: 'agent', sessionId: 'bulk-0' });
    expect(texts(await say(bus, 'new', 'hi'))).toEqual(['hi']);
  });

  test('that queues and then conversations have filled', async ({ rig, expect }) => {
    await rig.ownServer({ config });
    for (const name of ['a', 'b', 'c', 'd', 'e', 'f']) {
      await (await rig.serve(observer(name))).close();
      expect(await fillQueues(await rig.bus({ allow: [name] }))).toMatchObject({ code: 'overloaded', service: name });
    }
    await fillConversations(await rig.bus({ allow: [] }));
    expect(await hasRoom(rig)).toBe(true);
    await operate(rig, expect);
  });

  test('that counters have filled, and old counters go on', async ({ rig, expect, onTestFinished }) => {
    await rig.ownServer({ config });
    const counts = await connectKeyValue({ ...rig.options, bucket: 'counts', ttlMs: 600_000 });
    onTestFinished(() => counts.close());
    const write = (key, text) => counts.update(key, () => text, AbortSignal.timeout(10_000));
    await write('old', '1');
    expect((await fill((text, index) => write(`key-${index}`, text))).message).toContain('Give JetStream more room');
    await write('old', '2');
    expect(await counts.get('old')).toBe('2');
    expect(await hasRoom(rig)).toBe(true);
    await operate(rig, expect);
  });
});

describe.concurrent.for(STORES.slice(0, 2))('%s that is full to the last byte', ([, config]) => {
  skipOnOldNats();

  test('takes orders and new workers', async ({ rig, expect }) => {
    await rig.ownServer({ config });
    await say(await rig.bus(), 'kept', 'one');
    await fillToTheBrim(rig);
    expect(await hasRoom(rig)).toBe(false);
    await operate(rig, expect);
    const bus = await rig.bus();
    expect(texts((await read(bus, 'kept')).transcript)).toEqual(['one', 'ok']);
    expect(await bus.sessions.delete({ agent: 'agent', sessionId: 'kept' })).toBe(true);
  });

  test('keeps orders through a restart, and stores them once there is room', async ({ rig, expect }) => {
    const nats = await rig.ownServer({ config });
    const services = ['a', 'b', 'c'];
    for (const name of services) await (await rig.serve(refusing(name))).close();
    await say(await rig.bus(), 'kept', 'one');
    const makeRoom = await fillToTheBrim(rig);
    const operators = await Promise.all([rig.operator(), rig.operator()]);
    await operators[0].remove('c');
    // Two operators change one key at once, and neither change may be lost.
    for (const service of ['a', 'b']) {
      await Promise.all([
        operators[0].order('shadowed', { service, hook: 'judge', by: 'ann' }),
        operators[1].order('disabled', { service, by: 'bob' }),
      ]);
    }

    await nats.restart();
    const bus = await rig.bus();
    expect(await act(bus)).toBe('ran');
    await makeRoom();
    const { streams } = await rig.client();
    const held = async () => {
      expect(await act(bus)).toBe('ran');
      return (await streams.info(`KV_hookbus-${rig.namespace}`)).state.consumer_count;
    };
    await expect.poll(held).toBe(0);
    const last = await streams.getMessage(`KV_hookbus-${rig.namespace}`, {
      last_by_subj: `$KV.hookbus-${rig.namespace}.control.a`,
    });
    expect(last.string()).toMatch(/ann[^]*bob|bob[^]*ann/);
    expect(await act(await rig.bus())).toBe('ran');
  });
});

test.skipIf(OLD_NATS)('a cluster that conversations fill goes on working', async ({ rig, expect, onTestFinished }) => {
  [rig.nats] = (await startNodes(3, onTestFinished, serverOf(32 * MIB))).nodes;
  const buses = await Promise.all([1, 2, 3].map(() => rig.bus({ allow: [] })));
  const refusals = await Promise.all(buses.map((bus, at) => fill((text, index) => say(bus, `${at}-${index}`, text))));
  for (const refusal of refusals) expect(refusal).toMatchObject({ cause: { code: 'store_full' } });
  const { state } = await (await rig.client()).streams.info(logStream(rig));
  expect(state.bytes).toBeGreaterThan(24 * MIB);
  expect(await hasRoom(rig)).toBe(true);
  await operate(rig, expect);
});

describe.concurrent('observers', () => {
  test('number more than 30 on an empty store of 7.5 GiB', async ({ rig, expect }) => {
    await rig.ownServer({ config: serverOf(7680 * MIB) });
    const seen = new Set();
    for (let index = 0; index < 40; index++) await rig.serve(observer(`audit-${index}`, () => void seen.add(index)));
    await chatAgent({ bus: await rig.bus() }).invoke('hi');
    await expect.poll(() => seen.size).toBe(40);
  });

  test('can be added where the queues of 0.1.0 have reserved every byte', async ({ rig, expect }) => {
    await rig.ownServer({ config: serverOf(512 * MIB) });
    await rig.operator();
    const { streams } = await rig.client();
    for (const name of ['a', 'b'])
      await streams.add({ name: `hookbus+${rig.namespace}+queue+${name}+log`, max_bytes: 256 * MIB });
    const seen = [];
    await rig.serve(observer('audit', ({ id }) => void seen.push(id)));
    const bus = await rig.bus();
    await say(bus, 'talk', 'hi', { bus });
    await expect.poll(() => seen.length).toBe(2);
  });

  test("on 200 MB, are not blocked by another's backlog, and nor are conversations", async ({ rig, expect }) => {
    await rig.ownServer({ config: serverOf(200e6) });
    await (await rig.serve(observer('down'))).close();
    expect(await fillQueues(await rig.bus())).toMatchObject({ code: 'overloaded', service: 'down' });
    const [{ bytes }] = await (await rig.operator()).queues();
    expect(bytes).toBeGreaterThan(50e6);

    const seen = [];
    await rig.serve(observer('up', ({ id }) => void seen.push(id)));
    const bus = await rig.bus({ allow: ['up'] });
    await say(bus, 'talk', 'x'.repeat(5e6), { bus });
    await expect.poll(() => seen.length).toBe(2);
  });
});
