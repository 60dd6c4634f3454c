import { SessionManager } from 'hookbus/agent';
import { planErasure } from 'hookbus/bus';
import { describe } from 'vitest';
import { chatAgent, refusing, toolAgent } from '../bus/support/agents.js';
import { expectShortFailure, project } from '../cli/support.js';
import { runsIn, test } from './support.js';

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

  test("keep deletes an agent's idle conversations, but none that is in use or another agent's", async ({
    rig,
    expect,
  }) => {
    const bus = await rig.bus();
    const say = (name, sessionId, keep) =>
      chatAgent({ name, sessionId, hooks: [new SessionManager({ store: bus.sessions, keep })] }).invoke('hi');
    await say('other', 'others');
    await say('agent', 'in-use');
    const held = await bus.sessions.claim({ agent: 'agent', sessionId: 'in-use' }, AbortSignal.timeout(10_000));
    expect(await bus.sessions.prune({ agent: 'other', keepMs: 600_000 })).toBe(0);
    await say('agent', 'idle', '1s');
    await expect.poll(() => storedIds(bus), { timeout: 15_000 }).toEqual(['in-use', 'others']);
    await held.release();
    expect(() => new SessionManager({ store: { claim() {} }, keep: '1d' })).toThrow('retain()');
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

  const [listed, whole, summed, found, planned, json, badTime] = await Promise.all([
    run(['decisions', ...whose, '--outcome', 'refused', '--service', 'policy', '--since', '1h']),
    run(['decisions', invocationId]),
    run(['usage', '--by', 'tenant', '--every', '1d']),
    run(['sessions', 'find', ...whose]),
    run(['erase', ...whose]),
    run(['decisions', '--json', '--since', '2020-01-01T09:30']),
    run(['usage', '--since', '2026-02-30']),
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
  expect(await storedIds(bus)).toHaveLength(1);

  const erased = await run(['erase', ...whose, '--yes', '--json']);
  expect(JSON.parse(erased.stdout).erased).toEqual({ conversations: 1, runs: 1, busy: [] });
  expect([await storedIds(bus), (await site.history.status()).runs]).toEqual([[], 0]);
});
