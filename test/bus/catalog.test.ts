import { ALL_EVENTS, BeforeToolCallEvent } from 'hookbus';
import { Manifest } from 'hookbus/proto/bus';
import { describe } from 'vitest';
import { act, guard, provider, refusing, toolAgent } from './support/agents.js';
import { test } from './support/rig.js';

describe.concurrent('the catalog', () => {
  test('is made by a worker that starts first', async ({ rig, expect }) => {
    await rig.serve(refusing('policy'));
    expect(await act(await rig.bus())).toBe('policy says no');
  });

  test('is made once by agents and workers that start together', async ({ rig, expect }) => {
    const [bus] = await Promise.all([rig.bus(), rig.bus(), rig.serve(refusing('b')), rig.serve(refusing('a'))]);
    expect(await act(bus)).toBe('a says no');
  });

  test('binds a new hook to the very next invocation', async ({ rig, expect }) => {
    const bus = await rig.bus();
    expect(await act(bus)).toBe('ran');
    for (let round = 1; round <= 10; round++) {
      await rig.serve(refusing(`policy-${round}`, { priority: -round }));
      expect(await act(bus)).toBe(`policy-${round} says no`);
    }
  });

  test('keeps a hook whose workers are gone, until an operator removes it', async ({ rig, expect }) => {
    await (await rig.serve(guard('policy', () => {}))).close();
    const bus = await rig.bus();
    let runs = 0;
    await expect(toolAgent({ bus, run: () => runs++ }).invoke('go')).rejects.toMatchObject({
      code: 'unavailable',
      service: 'policy',
      hook: 'judge',
      message: expect.stringContaining('hookbus remove policy'),
    });
    expect(runs).toBe(0);

    const operator = await rig.operator();
    expect(await operator.remove('policy')).toEqual({ wasRegistered: true, replicas: [] });
    expect(await act(bus)).toBe('ran');
    expect(await operator.services()).toEqual([]);
  });

  test('tells a required service that never started from one that hangs', async ({ rig, expect }) => {
    const bus = await rig.bus({ require: ['policy'] });
    await expect(act(bus)).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('policy is required but not registered'),
    });
    await rig.serve(guard('policy', () => new Promise(() => {}), { timeoutMs: 200 }));
    await expect(act(bus)).rejects.toMatchObject({ code: 'timeout', hook: 'judge' });
  });

  test('blocks on a required service that is removed or all shadow', async ({ rig, expect }) => {
    const bus = await rig.bus({ require: ['policy'] });
    await rig.serve(refusing('policy', { shadow: true }));
    await expect(act(bus)).rejects.toThrow('all of its hooks are shadowed');
    await (await rig.operator()).remove('policy');
    await expect(act(bus)).rejects.toThrow('required but not registered');
  });

  test('blocks on a required service that has no hook for this agent', async ({ rig, expect }) => {
    await rig.serve(refusing('policy', { agents: ['analist'] }));
    await expect(act(await rig.bus({ require: ['policy'] }))).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('policy is required, but has no hook for the agent "agent"'),
    });
  });

  test('blocks on releases that it cannot read, until they are removed', async ({ rig, expect }) => {
    const bus = await rig.bus();
    await (await rig.client()).js.publish(`$KV.hookbus-${rig.namespace}.release.policy`, Buffer.from('garbage'));
    await expect(act(bus)).rejects.toMatchObject({ code: 'invalid', service: 'policy' });
    await expect(rig.serve(refusing('policy'))).rejects.toThrow('hookbus remove policy');
    await (await rig.operator()).remove('policy');
    expect(await act(bus)).toBe('ran');
  });

  test('lets nothing through after the store is lost', async ({ rig, expect }) => {
    const nats = await rig.ownServer();
    const worker = await rig.serve(refusing('policy'));
    const running = await rig.bus();
    await worker.close();
    await nats.restart({ wipe: true });

    await expect(act(await rig.bus({ require: ['policy'] }))).rejects.toThrow('required but not registered');
    await expect(act(running)).rejects.toMatchObject({ code: 'unavailable', service: 'policy' });
  });

  test('is filled again by running workers after the store is lost', async ({ rig, expect }) => {
    const nats = await rig.ownServer();
    await rig.serve(refusing('policy'));
    await nats.restart({ wipe: true });
    const bus = await rig.bus();
    await expect.poll(() => act(bus)).toBe('policy says no');
  });

  test('sends nothing to a service that is not allowed, or is meant for other agents', async ({ rig, expect }) => {
    const spy = (registry) => {
      registry.addGuard(BeforeToolCallEvent, (event) => (event.cancel = 'spied'));
      registry.addObserver(ALL_EVENTS, () => {});
    };
    await rig.serve(provider('barred', spy));
    await rig.serve(provider('foreign', spy, { agents: ['billing-*'] }));
    await rig.serve(refusing('policy'));
    const { nats } = await rig.client();
    const services = new Set();
    nats.subscribe(rig.subject('*', '>'), { callback: (_, { subject }) => void services.add(subject.split('.')[3]) });
    await nats.flush();

    expect(await act(await rig.bus({ allow: ['policy', 'foreign'] }))).toBe('policy says no');
    await nats.flush();
    expect([...services]).toEqual(['policy']);
  });

  test.for([
    ['garbage', Buffer.from('not a manifest'), 'it is not a manifest'],
    ['empty', new Uint8Array(), 'it is not a manifest'],
    ['in a newer format', Manifest.encode({ format: 3, version: '', hooks: [] }).finish(), 'needs a newer hookbus'],
  ])('blocks on an entry that is %s, until it is removed', async ([, entry, reason], { rig, expect }) => {
    const bus = await rig.bus();
    await (await rig.client()).js.publish(`$KV.hookbus-${rig.namespace}.service.policy`, entry);
    await expect(act(bus)).rejects.toMatchObject({
      code: 'invalid',
      service: 'policy',
      message: expect.stringContaining(reason),
    });

    const operator = await rig.operator();
    expect(await operator.services()).toMatchObject([{ name: 'policy', unreadable: expect.stringContaining(reason) }]);
    await operator.remove('policy');
    expect(await act(bus)).toBe('ran');
  });

  test('keeps namespaces apart', async ({ rig, expect }) => {
    const namespace = `${rig.namespace}-other`;
    await rig.serve(refusing('policy'));
    const other = await rig.bus({ namespace });
    expect(await act(other)).toBe('ran');
    await rig.serve(
      guard('policy', (event) => (event.cancel = 'other')),
      { namespace },
    );
    expect([await act(await rig.bus()), await act(other)]).toEqual(['policy says no', 'other']);
  });
});

test('an allow list that looks misspelt gives a warning', async ({ rig, expect }) => {
  await rig.serve(refusing('sql-policy'));
  const warning = new Promise((resolve) =>
    process.on('warning', ({ message }) => message.includes('sql-polcy') && resolve(message)),
  );
  await rig.bus({ allow: ['sql-polcy'] });
  expect(await warning).toContain('leaves out sql-policy');
});
