// The files in these folders are what releases stored, message for message. Users have such data,
// so they must never be regenerated or edited: if a test here fails, mend the code. A new format gets a new folder.
import { readFile } from 'node:fs/promises';
import { headers } from '@nats-io/transport-node';
import { BeforeToolCallEvent, MessageAddedEvent } from 'hookbus';
import { Agent, SessionManager, tool } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { SessionRecord } from 'hookbus/proto/bus';
import { describe } from 'vitest';
import { calls, results } from '../../libs/testing/src/conformance/conversation.js';
import { approval } from '../../libs/testing/src/conformance/table/approvals.js';
import { chatAgent, guard, patterned, pdf, provider, texts, toolAgent } from '../bus/support/agents.js';
import { test } from '../bus/support/rig.js';

const user = (...content) => ({ role: 'user', content });
const assistant = (...content) => ({ role: 'assistant', content });

async function load(rig, fixture: string, format = 1) {
  rig.namespace = 'default';
  await rig.ownServer();
  const { js, streams } = await rig.client();
  const file = await readFile(new URL(`format-${format}/${fixture}.json`, import.meta.url), 'utf8');
  for (const { config, messages } of JSON.parse(file)) {
    await streams.add(config);
    for (const message of messages) {
      const notes = headers();
      for (const [name, value] of Object.entries<string>(message.headers ?? {})) notes.set(name, value);
      await js.publish(message.subject, Buffer.from(message.data, 'base64'), { headers: notes });
    }
  }
}

test.concurrent.for([
  [1, 'conversation'],
  [3, 'paused-conversation'],
  [5, 'paused-in-sub-agent'],
] as const)('format %i: a pause is listed among the paused', async ([format, fixture], { rig, expect }) => {
  await load(rig, fixture, format);
  const { sessions } = await rig.bus();
  expect(await sessions.list({ pausedOnly: true })).toMatchObject({ sessions: [{ paused: true }], unreadable: 0 });
});

test.concurrent("format 2: a conversation is still its owner's alone", async ({ rig, expect }) => {
  await load(rig, 'owned-conversation', 2);
  const { sessions } = await rig.bus();
  const agent = chatAgent({ sessionId: 'owned', hooks: [new SessionManager({ store: sessions })] });
  await expect(agent.invoke('Mine now', { identity: 'eve' })).rejects.toMatchObject({ service: 'session-manager' });
  await agent.invoke('Again', { identity: 'ada' });
  expect(texts(agent.messages)).toEqual(['Hello', 'Hello, Ada', 'Again', 'ok']);
});

test.concurrent('format 6: a conversation keeps its attributes, also under an agent that names none', async ({
  rig,
  expect,
}) => {
  await load(rig, 'conversation-with-attributes', 6);
  const { sessions } = await rig.bus();
  await chatAgent({ sessionId: 'labelled', hooks: [new SessionManager({ store: sessions })] }).invoke('Again');
  expect((await sessions.list({ attributes: { customer: '7' } })).sessions).toMatchObject([
    { sessionId: 'labelled', messageCount: 6, attributes: { tenant: 'acme', customer: '7' } },
  ]);
});

test.concurrent('format 1: a run in the history is found, read and summed', async ({ rig, expect }) => {
  await load(rig, 'history');
  const { history } = await rig.operator();
  const { runs } = await history.search({ attributes: { customer: '7' }, sessionId: 'labelled', outcome: 'refused' });
  const [run] = runs;
  expect(run.steps.find(({ event }) => event === 'BeforeToolCall')).toMatchObject({
    tool: 'pay',
    hops: [{ service: 'policy', reason: 'Over the limit', evidence: { score: 0.9 } }],
  });
  expect(await history.get(run.invocationId)).toEqual(run);
  const thatMoment = { since: run.startedAt, until: run.startedAt + 1 };
  expect((await history.search(thatMoment)).runs).toEqual(runs);
  expect(await history.usage({ by: { attribute: 'tenant' } })).toMatchObject([
    { group: 'acme', refusals: 1, ...run.usage },
  ]);
});

test.concurrent('format 4: a conversation keeps a state from before its window', async ({ rig, expect }) => {
  await load(rig, 'conversation-with-state', 4);
  for (const prompt of ['three', 'four']) {
    const { sessions } = await rig.bus();
    const agent = chatAgent({ sessionId: 'stateful', hooks: [new SessionManager({ store: sessions })] });
    await agent.invoke(prompt, { identity: 'ada' });
    expect(agent.conversationState).toEqual({ keeper: { key: Uint8Array.of(0, 255), $found: ['half \ud83d'] } });
  }
  const { transcript, history } = await (await rig.bus()).sessions.get({ agent: 'agent', sessionId: 'stateful' });
  expect(texts(transcript)).toEqual(['one', 'ok', 'two', 'ok', 'three', 'ok', 'four', 'ok']);
  expect(history).toEqual(transcript.slice(2));
});

test.concurrent('format 5: a conversation goes on inside its sub-agent, and only such a pause has it', async ({
  rig,
  expect,
}) => {
  await load(rig, 'paused-in-sub-agent', 5);
  const ran = [];
  const tools = ['echo', 'other'].map((name) =>
    tool({
      name,
      description: name,
      inputSchema: { type: 'object' },
      run: (input, { context }) => void ran.push([name, input, context.attributes]),
    }),
  );
  const clerk = new Agent({ name: 'clerk', tools, model: new ScriptedModel([calls('echo', { n: 2 }), 'echoed']) });
  const hooks = [approval(), new SessionManager({ store: (await rig.bus()).sessions })];
  const agent = new Agent({
    sessionId: 'delegated',
    tools: [clerk.asTool(), ...tools],
    hooks,
    model: new ScriptedModel(['done']),
  });
  const { streams } = await rig.client();
  const lastFormat = async () => {
    const last = await streams.getMessage('hookbus+default+sessions', {
      last_by_subj: 'hookbus.default.sessions.*.*.log',
    });
    return SessionRecord.decode(last.data).format;
  };

  const { interrupts } = await agent.resume({ '4a25b335-4ccb-404c-9ead-58ad7fdc9e50': 'yes' });
  // Earlier releases refuse this format. They would run the batch's finished calls again.
  expect(await lastFormat()).toBe(5);
  await agent.resume({ [interrupts[0].id]: 'no' });
  expect(ran).toEqual([['echo', { n: 1 }, { tenant: 'a' }]]);
  expect([results(agent.messages), await lastFormat()]).toEqual([['success: other ran', 'success: echoed'], 1]);
});

describe.concurrent('format 1', () => {
  test("an operator's orders are still in force", async ({ rig, expect }) => {
    await load(rig, 'orders');
    const [{ hooks }] = await (await rig.operator()).services();
    expect(hooks.map(({ name, order }) => [name, order?.mode, order?.by])).toEqual([
      ['kept', undefined, undefined],
      ['off', 'disabled', 'ops'],
      ['tried', 'shadowed', 'ops'],
    ]);
  });

  test('a catalog still lists its hooks, which still bind', async ({ rig, expect }) => {
    await load(rig, 'catalog');
    const plain = {
      service: 'sql-policy',
      version: '1.2.0',
      priority: 0,
      timeoutMs: 5000,
      onFailure: 'abort',
      shadow: false,
      history: false,
      holdStream: true,
      ordered: true,
    };
    expect(await (await rig.operator()).services()).toMatchObject([
      {
        name: 'sql-policy',
        version: '1.2.0',
        hooks: [
          { ...plain, name: 'no-drop', kind: 'guard', event: 'BeforeToolCall', tools: ['run_*'] },
          {
            ...plain,
            name: 'tidy',
            kind: 'callback',
            event: 'AfterModelCall',
            priority: -2.5,
            agents: ['analyst'],
            timeoutMs: 750,
            onFailure: 'continue',
            shadow: true,
            history: true,
            holdStream: false,
          },
          { ...plain, name: 'tally', kind: 'observer', event: 'AfterInvocation', agents: ['analyst'], ordered: false },
        ],
      },
    ]);

    const agent = toolAgent({ bus: await rig.bus() });
    agent.hooks.addCallback(BeforeToolCallEvent, (event) => (event.selectedTool = 'run_sql'));
    await expect(agent.invoke('go')).rejects.toMatchObject({
      code: 'unavailable',
      service: 'sql-policy',
      hook: 'no-drop',
    });
  });

  test('releases still say which is current, which stand by, and who decided that', async ({ rig, expect }) => {
    await load(rig, 'releases');
    const version = (name, settings = {}) =>
      guard('policy', (event) => (event.cancel = name), { version: name, ...settings });
    const workers = [
      await rig.serve(version('1')),
      await rig.serve(version('2'), { release: 'image:2' }),
      await rig.serve(version('3', { onFailure: 'continue' })),
    ];
    expect(workers.map(({ standsBy }) => standsBy)).toEqual([
      undefined,
      expect.stringContaining('replaced'),
      'it lets judge fail open',
    ]);
    expect((await toolAgent({ bus: await rig.bus() }).invoke('go')).text).toBe('1');
    expect((await (await rig.operator()).log()).at(-1)).toMatchObject({ action: 'promoted', by: 'ops' });
  });

  test('a paused conversation still opens, and resumes', async ({ rig, expect }) => {
    await load(rig, 'conversation');
    const { sessions } = await rig.bus();
    const key = { agent: 'analyst', sessionId: 'team.a *' };
    const transcript = [
      user({ text: 'one \ud83d' }, pdf(Uint8Array.of(0, 255))),
      assistant({ text: 'one back' }),
      user(pdf(patterned(3000))),
      assistant({ text: 'two back' }),
      user({ text: 'three' }),
      assistant({ toolUse: { toolUseId: 'call-1', name: 'act', input: { $set: -0 } } }),
    ];
    const stored = await sessions.get(key);
    expect(stored.transcript).toEqual(transcript);
    expect(stored.history).toEqual(transcript.slice(2));
    expect(stored.interrupts).toMatchObject([{ name: 'approve', reason: 'It acts', toolUseId: 'call-1' }]);
    expect((await sessions.list()).sessions).toMatchObject([{ ...key, messageCount: 6, paused: true }]);

    const approvals = guard('approvals', (event) => (event.cancel = event.interrupt({ name: 'approve' }) !== 'yes'));
    const hooks = [new SessionManager({ store: sessions }), approvals];
    const agent = toolAgent({ name: key.agent, sessionId: key.sessionId, hooks });
    expect((await agent.resume({ [stored.interrupts[0].id]: 'yes' })).text).toBe('ran');
    expect(await sessions.get(key)).toMatchObject({ messageCount: 8, paused: false });
  });

  test('queued events still reach their observer', async ({ rig, expect }) => {
    await load(rig, 'observations');
    const seen = [];
    const note = ({ message, context, sequence, decisions }) => seen.push({ message, context, sequence, decisions });
    await rig.serve(provider('audit', (registry) => registry.addObserver(MessageAddedEvent, note, { name: 'log' })));

    const context = { agent: 'analyst', sessionId: 's1', attributes: { tenant: 't1' } };
    const decisions = [{ service: 'conversation-manager', name: 'trim', outcome: 'ok' }];
    await expect
      .poll(() => seen)
      .toMatchObject([
        { message: user(pdf(patterned(3000))), context, sequence: 2, decisions },
        { message: assistant({ text: 'read it' }), context, sequence: 5, decisions },
      ]);
  });
});
