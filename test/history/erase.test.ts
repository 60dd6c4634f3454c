import { SessionManager } from 'hookbus/agent';
import { planErasure } from 'hookbus/bus';
import { describe } from 'vitest';
import { chatAgent, guard, refusing, toolAgent } from '../bus/support/agents.js';
import { expectShortFailure, project } from '../cli/support.js';
import { record, runsIn, test } from './support.js';

const LONG = 'x'.repeat(300);

async function storedIds({ sessions }, options = {}) {
  return (await sessions.listAll(options)).sessions.map(({ sessionId }) => sessionId).sort();
}

function talker(bus, log) {
  return (sessionId, attributes, { names = ['customer'], ...options } = {}) => {
    const hooks = [log, new SessionManager({ store: bus.sessions, attributes: names })];
    return chatAgent({ sessionId, hooks }).invoke('hi', { attributes, ...options });
  };
}

describe.concurrent('stored conversations', () => {
  test("an erasure takes a customer's conversations and runs, and nobody else's", async ({ rig, site, expect }) => {
    const bus = await rig.bus();
    const say = talker(bus, site.log());
    const [ann, bob] = [{ customer: `${LONG}ann` }, { customer: `${LONG}bob` }];
    await say('ann', { ...ann, token: 'secret' });
    await say('ann', {});
    await say('before-attributes', ann, { names: [] });
    await say('bob', bob);
    await say('bob', ann);
    await say('owned', {}, { identity: 'eve' });
    await expect(say('owned', ann, { identity: 'ann' })).rejects.toThrow();
    await runsIn(site.history, 7);
    expect(await storedIds(bus, { attributes: ann })).toEqual(['ann']);
    expect(Object.keys((await bus.sessions.summary({ agent: 'agent', sessionId: 'ann' })).attributes)).toEqual([
      'customer',
    ]);

    const parts = { sessions: bus.sessions, operator: site.operator };
    await expect(planErasure({}, parts)).rejects.toThrow('at least one');
    const plan = await planErasure(ann, parts);
    expect(plan).toMatchObject({ runs: 5, shared: [{ sessionId: 'bob' }], unlabelled: 1 });
    expect(await storedIds(bus)).toHaveLength(4);

    const held = await bus.sessions.claim(
      { agent: 'agent', sessionId: 'before-attributes' },
      AbortSignal.timeout(10_000),
    );
    expect(await plan.carryOut()).toMatchObject({ conversations: 1, busy: [{ sessionId: 'before-attributes' }] });
    await held.release();
    await (await planErasure(ann, parts)).carryOut();
    expect(await storedIds(bus)).toEqual(['bob', 'owned']);
    expect((await site.history.search()).runs.map(({ sessionId }) => sessionId)).toEqual(['owned', 'bob']);
  });

  test('an erasure spares what a neighbour shares, has taken over or has half named', async ({ rig, site, expect }) => {
    const bus = await rig.bus();
    const say = talker(bus, site.log());
    const [ann, bob] = ['ann', 'bob'].map((customer) => ({ tenant: 'acme', customer }));
    const [named, unnamed] = [{ names: ['tenant', 'customer'] }, { names: [] }];
    await say('both', bob, unnamed);
    await say('both', ann, unnamed);
    const earlier = { sessionId: 'reused', attributes: ann, modelId: 'm', startedAt: Date.now() - 600_000 };
    await (await site.writer()).append(record('earlier', earlier));
    await say('reused', {}, unnamed);
    await say('signed-in-later', { customer: '' }, named);
    await say('signed-in-later', ann, named);
    await say('signed-in-later', { tenant: 'other' }, named);
    await say('replaced', ann, named);
    await runsIn(site.history, 8);

    const plan = await planErasure(ann, { sessions: bus.sessions, operator: site.operator });
    expect(plan).toMatchObject({ shared: [{ sessionId: 'both' }], unlabelled: 1 });
    await bus.sessions.delete({ agent: 'agent', sessionId: 'replaced' });
    await say('replaced', bob, named);
    expect(await plan.carryOut()).toEqual({ conversations: 1, runs: 5, busy: [] });
    expect(await storedIds(bus)).toEqual(['both', 'replaced', 'reused']);
    const left = await runsIn(site.history, 4);
    expect(left.map(({ attributes }) => attributes)).toEqual([bob, { tenant: 'other' }, {}, bob]);
  });

  test("keep deletes an agent's idle conversations, but none that is in use, awaited or another agent's", async ({
    rig,
    expect,
  }) => {
    const bus = await rig.bus();
    // An hour passes in a second.
    const store = {
      claim: (key, signal) => bus.sessions.claim(key, signal),
      retain: ({ agent, keepMs }) => bus.sessions.retain({ agent, keepMs: keepMs / 3600 }),
    };
    const say = (name, sessionId, keep) =>
      chatAgent({ name, sessionId, hooks: [new SessionManager({ store, keep })] }).invoke('hi');
    for (const [sessionId, expiresInMs] of [['awaited', 600_000], ['abandoned']]) {
      const asking = guard('asking', (event) => void event.interrupt({ name: 'sure', expiresInMs }));
      await toolAgent({ sessionId, hooks: [asking, new SessionManager({ store })] }).invoke('go');
    }
    await say('other', 'others');
    await say('agent', 'in-use');
    const held = await bus.sessions.claim({ agent: 'agent', sessionId: 'in-use' }, AbortSignal.timeout(10_000));
    expect(await bus.sessions.prune({ agent: 'other', keepMs: 600_000 })).toBe(0);
    await say('agent', 'idle', '1h');
    await expect.poll(() => storedIds(bus), { timeout: 15_000 }).toEqual(['awaited', 'in-use', 'others']);
    await held.release();
    expect(() => new SessionManager({ store: { claim() {} }, keep: '1d' })).toThrow('retain()');
    expect(() => new SessionManager({ store, keep: '6m' })).toThrow('days or hours');
  });
});

test('the commands find, sum and erase, and keep what users wrote as text', async ({ rig, site, expect }) => {
  const bus = await rig.bus();
  const tenant = 'a\u001b[2J\nb\u202e';
  const manager = new SessionManager({ store: bus.sessions, attributes: ['tenant'] });
  await toolAgent({ sessionId: tenant, hooks: [refusing('policy'), site.log(), manager] }).invoke('go', {
    attributes: { tenant },
  });
  const [{ invocationId }] = await runsIn(site.history, 1);
  const { run } = project({}, { NATS_URL: rig.nats.url, HOOKBUS_NAMESPACE: rig.namespace });
  const whose = ['--attribute', `tenant=${tenant}`];

  const [listed, whole, summed, found, planned, json, badTime, swapped] = await Promise.all([
    run(['decisions', ...whose, '--outcome', 'refused', '--service', 'policy', '--since', '1h']),
    run(['decisions', invocationId]),
    run(['usage', '--by', 'tenant', '--every', '1d']),
    run(['sessions', 'find', ...whose]),
    run(['erase', ...whose]),
    run(['decisions', '--json', '--since', '2020-01-01T09:30']),
    run(['usage', '--since', '2026-02-30']),
    run(['usage', '--since', '1h', '--until', '2d']),
  ]);
  for (const { stdout, code } of [listed, whole, summed, found, planned, json]) {
    expect(code).toBe(0);
    expect(stdout).toContain(String.raw`"a\u001b[2J\nb\u202e"`);
    expect(stdout).not.toContain('\u001b');
  }
  expect(listed.stdout).toMatch(/BeforeToolCall\(act\) +policy\/judge +cancelled +"policy says no"/);
  expect(whole.stdout).toContain('the model');
  expect(planned.stdout).toMatch(/To delete: 1 conversation, and 1 run.*audit files.*--yes/s);
  expect(JSON.parse(json.stdout).attributes).toEqual({ tenant });
  expectShortFailure(badTime, '--since has "2026-02-30"');
  expectShortFailure(swapped, 'is not before --until');
  expect(await storedIds(bus)).toHaveLength(1);

  const erased = await run(['erase', ...whose, '--yes', '--json']);
  expect(JSON.parse(erased.stdout).erased).toEqual({ conversations: 1, runs: 1, busy: [] });
  expect([await storedIds(bus), (await site.history.status()).runs]).toEqual([[], 0]);
});

test("an erasure fails while the log's queue could bring the customer back", async ({ rig, site, expect }) => {
  await (await rig.serve(site.log())).close();
  const bus = await rig.bus();
  await chatAgent({ bus }).invoke('hi', { attributes: { customer: 7 } });
  const { run } = project({}, { NATS_URL: rig.nats.url, HOOKBUS_NAMESPACE: rig.namespace });
  const early = await run(['erase', '--attribute', 'customer=7', '--yes']);
  expect(early).toMatchObject({ code: 1, stderr: expect.stringContaining('yet to store 1 run') });

  await rig.serve(site.log());
  const plan = () => planErasure({ customer: '7' }, { sessions: bus.sessions, operator: site.operator });
  await expect.poll(plan, { timeout: 20_000 }).toMatchObject({ runs: 1, unrecorded: 0 });
});
