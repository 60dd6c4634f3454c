import { status } from '@grpc/grpc-js';
import { AfterModelCallEvent, BeforeToolCallEvent, textOf } from 'hookbus';
import { SessionManager, tool } from 'hookbus/agent';
import { serveHooks } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { approval, connect, lines } from './client.js';
import approvals from './fixtures/approvals.js';
import clerk from './fixtures/clerk.js';
import { busOn, echoModel, heldModel, provider, serve } from './in-process.js';

let nats;
beforeAll(async () => {
  nats = await startNats();
});
afterAll(() => nats.stop());

const DENIED = { code: status.PERMISSION_DENIED };
const idsOf = ({ sessions }) => sessions.map(({ sessionId }) => sessionId).sort((a, b) => a.localeCompare(b));

/** A client for each of ada, bob and boss. */
async function serveTo(definition, options = {}) {
  const bus = options.bus ?? (await busOn(nats));
  const { address } = await serve(definition, { behindProxy: true, identityHeader: 'x-user', ...options, bus });
  const [ada, bob, boss] = ['ada', 'bob', 'boss'].map((name) => connect(address, { headers: { 'x-user': name } }));
  onTestFinished(() => [ada, bob, boss].forEach(({ close }) => close()));
  return { bus, ada, bob, boss };
}

async function pause(client, sessionId) {
  const { result } = await client.invoke({ prompt: 'call pay', sessionId });
  return { sessionId, answers: result.interrupts.map(({ id }) => approval(id)) };
}

async function expectShutOut(client, request) {
  const { sessionId } = request;
  expect((await client.invoke({ prompt: 'Mine now', sessionId })).error).toMatchObject(DENIED);
  expect((await client.resume(request)).error).toMatchObject(DENIED);
  expect(await client.get(sessionId)).toMatchObject({ events: [], error: DENIED });
  await expect(client.delete(sessionId)).rejects.toMatchObject(DENIED);
  expect(idsOf(await client.list())).not.toContain(sessionId);
}

describe('a conversation', () => {
  const definition = { ...clerk, hooks: [approvals] };

  test("is its maker's alone, also on a replica that authenticates nobody", async () => {
    const { bus, ada, bob } = await serveTo(definition);
    const request = await pause(ada, 's');
    await expectShutOut(bob, request);
    await expectShutOut((await serve(definition, { bus })).client, request);

    expect((await ada.list()).sessions).toMatchObject([{ sessionId: 's', owner: 'ada', messageCount: 2 }]);
    expect((await ada.resume(request)).result.text).toBe('Result: paid');
    await ada.delete('s');
    await bob.invoke({ prompt: 'Hi', sessionId: 's' });
    expect(lines(await bob.get('s'))).toEqual(['Hi', 'You said: Hi']);
  });

  test('that was made without an identity falls to nobody', async () => {
    const { bus, ada, boss } = await serveTo(definition, { approvers: ['boss'] });
    const { client } = await serve(definition, { bus });
    const request = await pause(client, 's');
    await expectShutOut(ada, request);
    await expectShutOut(boss, request);
    expect((await client.resume(request)).result.text).toBe('Result: paid');
  });

  test('goes to one of two who start it at once', async () => {
    const { bus, ada, bob } = await serveTo({ model: echoModel() });
    const [one, other] = await Promise.all([
      ada.invoke({ prompt: 'ada', sessionId: 's' }),
      bob.invoke({ prompt: 'bob', sessionId: 's' }),
    ]);
    const { owner, transcript } = await bus.sessions.get({ agent: 'agent', sessionId: 's' });
    expect([one, other].flatMap(({ result }) => result?.text ?? [])).toEqual([`You said: ${owner}`]);
    expect(transcript.map(textOf)).toEqual([owner, `You said: ${owner}`]);
  });

  test('does not tell a stranger that it is busy', async () => {
    const model = heldModel();
    const { ada, bob } = await serveTo({ model });
    const running = ada.invoke({ prompt: 'wait', sessionId: 's' });
    await expect.poll(() => model.calls).toBe(1);
    await expectShutOut(bob, { sessionId: 's', answers: [approval('any')] });
    model.release();
    expect((await running).result.text).toBe('One two');
  });

  test("is listed in full pages, whatever lies between its owner's", async () => {
    const { ada, bob } = await serveTo({ model: echoModel() });
    await Promise.all(
      [0, 1, 2, 3, 4, 5].map((id) => (id < 3 ? ada : bob).invoke({ prompt: 'Hi', sessionId: String(id) })),
    );
    const first = await ada.list({ pageSize: 2 });
    const second = await ada.list({ pageSize: 2, pageToken: first.nextPageToken });
    expect([first.sessions.length, second.nextPageToken]).toEqual([2, '']);
    expect(idsOf({ sessions: [...first.sessions, ...second.sessions] })).toEqual(['0', '1', '2']);
  });

  test('is not opened by a store or a session manager that ignores owners', async () => {
    const store = { claim: async () => ({ history: [], pending: undefined, async save() {}, async release() {} }) };
    const managers = [
      [new SessionManager({ store }), 'must keep owners'],
      [provider('session-manager', (hooks) => hooks.addCallback(AfterModelCallEvent, () => {})), 'did not check'],
    ];
    for (const [manager, message] of managers) {
      const { ada } = await serveTo({ model: echoModel(), hooks: [manager] });
      expect((await ada.invoke({ prompt: 'Hi' })).error.details).toContain(message);
    }
  });
});

describe('with approvers', () => {
  const approvers = ['boss'];

  test('one sees only what is pending, and is the only one to answer it', async () => {
    const { ada, bob, boss } = await serveTo({ ...clerk, hooks: [approvals] }, { approvers });
    await ada.invoke({ prompt: 'Private', sessionId: 'quiet' });
    const request = await pause(ada, 's');
    expect((await ada.resume(request)).error).toMatchObject(DENIED);
    await expectShutOut(bob, request);

    expect(idsOf(await boss.list())).toEqual(['s']);
    expect((await boss.get('quiet')).error).toMatchObject(DENIED);
    expect((await boss.get('s')).events).toMatchObject([
      { $case: 'session', value: { owner: 'ada' } },
      { $case: 'interrupt', value: { toolUses: [{ name: 'pay', inputJson: '{"amount":5}' }] } },
    ]);
    expect((await boss.invoke({ prompt: 'Hi', sessionId: 's' })).error).toMatchObject(DENIED);
    await expect(boss.delete('s')).rejects.toMatchObject(DENIED);

    expect((await boss.resume(request)).events).toMatchObject([
      { $case: 'started' },
      { $case: 'result', value: { stopReason: 'end_turn', withheld: true, text: '', message: undefined } },
    ]);
    expect(lines(await ada.get('s')).at(-1)).toBe('Result: paid');
    expect((await boss.get('s')).error).toMatchObject(DENIED);
    expect((await boss.resume(request)).error.code).toBe(status.FAILED_PRECONDITION);
    expect((await boss.resume(await pause(boss, 'own'))).error).toMatchObject(DENIED);
  });

  test("the resumed run is the owner's, and only the worker's hook that asked sees who answered", async () => {
    const seen = [];
    const see = (who, { identity, attributes }) => seen.push([who, identity, attributes]);
    const asker = provider('asker', (hooks) =>
      hooks.addGuard(BeforeToolCallEvent, (event) => {
        see('guard', event.context);
        event.interrupt({ name: 'payment' });
        seen.push(event.answeredBy('payment'));
      }),
    );
    const worker = await serveHooks(asker, { servers: nats.url, namespace: 'approvers' });
    onTestFinished(() => worker.close());
    const run = (_, { context }) => see('tool', context);
    const tools = [tool({ name: 'pay', description: 'Pays', inputSchema: { type: 'object' }, run })];
    const bus = await busOn(nats, { namespace: 'approvers' });
    const { ada, boss } = await serveTo({ ...clerk, tools }, { approvers, bus });

    const claimed = await ada.invoke({ prompt: 'call pay', attributes: { 'hookbus.approver': 'boss' } });
    expect(claimed.error.code).toBe(status.INVALID_ARGUMENT);
    const { result } = await ada.invoke({ prompt: 'call pay', sessionId: 's', attributes: { tenant: 'a' } });
    const answers = [{ interruptId: result.interrupts[0].id, value: { $case: 'json', value: 'true' } }];
    await boss.resume({ sessionId: 's', answers, attributes: { tenant: 'b' } });
    const caller = { tenant: 'a', 'hookbus.identity': 'ada' };
    expect(seen).toEqual([
      ['guard', 'ada', caller],
      ['guard', 'ada', caller],
      { tenant: 'b', 'hookbus.identity': 'boss', 'hookbus.approver': 'boss' },
      ['tool', 'ada', caller],
    ]);
  });

  test("an error's message, which may quote the conversation, is kept from them", async () => {
    const model = new ScriptedModel([{ toolUses: [{ name: 'pay', input: {} }] }, new Error('a private matter')]);
    const { ada, boss } = await serveTo({ ...clerk, model, hooks: [approvals] }, { approvers });
    const { error } = await boss.resume(await pause(ada, 's'));
    expect(error).toMatchObject({ code: status.INTERNAL, details: expect.stringMatching(/^The run failed, and why/) });
  });
});
