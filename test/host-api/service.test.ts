import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { status } from '@grpc/grpc-js';
import { ALL_EVENTS, BeforeInvocationEvent, BeforeToolCallEvent } from 'hookbus';
import { tool } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { describe, expect, onTestFinished, test } from 'vitest';
import { assistant, calls, user } from '../../libs/testing/src/conformance/conversation.js';
import { guard, observer } from '../../libs/testing/src/conformance/providers.js';
import { one, StepsStream } from './client.js';
import { GrpcAgent } from './grpc-agent.js';
import { connect, startHost } from './support.js';

const INPUT = [JSON.stringify(user('hi'))];
const SPECS = JSON.stringify([{ name: 'echo', description: '', inputSchema: {} }]);
const CALLING = { role: 'assistant', content: [{ toolUse: { toolUseId: 'a', name: 'echo', input: {} } }] };
const echo = tool({ name: 'echo', description: '', inputSchema: { type: 'object' }, run: () => 'ran' });
const asking = guard('asks', BeforeToolCallEvent, (event) => void event.interrupt({ name: 'ok?' }));

async function rig(hooks = [], options = {}) {
  const seen: string[] = [];
  const note = (event) => void seen.push([event.type, event.outcome].filter(Boolean).join(' '));
  const server = await startHost({ hooks: [observer('log', ALL_EVENTS, note), ...hooks] }, options);
  const client = connect(server.address);
  return { server, client, seen, stream: new StepsStream(client) };
}

async function upToTheTools(stream: StepsStream) {
  await stream.ask('begin', { input: INPUT });
  await stream.ask('model', { toolSpecs: SPECS });
  await stream.ask('settleModel', {
    outcome: one('reply', JSON.stringify({ message: CALLING, stopReason: 'tool_use' })),
  });
}

describe('a stream that ends early', () => {
  test.for(['cancel', 'end'])('by %s gets its After events', async (how) => {
    const { stream, seen } = await rig();
    await upToTheTools(stream);
    await stream.ask('tools', { names: ['echo'] });
    expect((await stream.ask('call', { toolUseId: 'a' })).kind.$case).toBe('run');
    stream.call[how]();
    await expect
      .poll(() => seen.slice(-4))
      .toEqual(['AfterToolCall error', 'MessageAdded', 'AfterTools cancelled', 'AfterInvocation error']);
  });

  test('does not wait for a schema that the caller never applies', async () => {
    const { stream, seen } = await rig();
    await upToTheTools(stream);
    stream.onResponse = ({ kind }) => kind?.$case === 'parse' && stream.call.cancel();
    await expect(stream.ask('tools', { names: ['echo'], parsing: ['echo'] })).rejects.toThrow('CANCELLED');
    await expect.poll(() => seen.at(-1)).toBe('AfterInvocation error');
  });

  test('at shutdown is told so, after its After events', async () => {
    const { stream, seen, server } = await rig();
    await stream.ask('begin', { input: INPUT });
    await stream.ask('model');
    const failed = new Promise((resolve) => stream.call.on('error', resolve));
    await server.close();
    expect(await failed).toMatchObject({ code: status.UNAVAILABLE, details: expect.stringContaining('was stopped') });
    expect(seen.slice(-2)).toEqual(['AfterModelCall error', 'AfterInvocation error']);
  });
});

describe('a faulty request', () => {
  const kept = (start, count) => ({ kind: one('kept', { start, count }) });

  test.for([
    [{ input: ['{'] }, undefined, 'not JSON'],
    [{ input: ['{"role":"system","content":[]}'] }, undefined, 'role'],
    [{ agent: 'two words' }, undefined, 'agent'],
    [{ attributes: '[]' }, undefined, 'attributes'],
    [{ pause: '{}' }, undefined, 'pause'],
    [{ readOnly: { 'BeforeToolCall.cancel': 'no' } }, undefined, 'read_only'],
    [{}, { pieces: [kept(0, 1)] }, 'keeps more than the 0 messages'],
    [{}, { pieces: [CALLING, user('no result')].map((m) => ({ kind: one('json', JSON.stringify(m)) })) }, 'history'],
  ])('in begin, %j %j, fails the stream and fires nothing', async ([begin, history, message]: any) => {
    const { stream, seen } = await rig();
    const refusal = { code: status.INVALID_ARGUMENT, details: expect.stringContaining(message) };
    await expect(stream.ask('begin', begin, history)).rejects.toMatchObject(refusal);
    expect(seen).toEqual([]);
  });

  test('that is out of order allows nothing', async () => {
    const { stream } = await rig();
    await upToTheTools(stream);
    for (const step of ['call', 'endTools', 'model', 'settleModel']) {
      expect((await stream.ask(step, { toolUseId: 'a' })).kind).toMatchObject(one('error', { code: 'out_of_order' }));
    }
    const doubled = await stream.ask('tools', {}, { pieces: [kept(0, 2), kept(0, 2)] });
    expect(doubled.kind).toMatchObject(one('error', { code: 'invalid_input' }));
  });

  test('for a call of a paused batch gets no run', async () => {
    const { stream } = await rig([asking]);
    await upToTheTools(stream);
    expect((await stream.ask('tools', { names: ['echo'] })).kind.value.toolUseIds).toEqual([]);
    expect((await stream.ask('call', { toolUseId: 'a' })).kind.$case).toBe('result');
  });
});

test('a turn sends only what is new, and all of it to a service that has not seen the conversation', async () => {
  const messages = Array.from({ length: 200 }, (_, index) => (index % 2 ? assistant : user)(`${index} `.repeat(100)));
  const model = new ScriptedModel(['one', 'two', 'three']);
  const agent = new GrpcAgent((await rig()).client, { model, messages });
  const sent = async () => agent.invoke('hi').then(() => agent.sentBytes);
  expect(await sent()).toBeGreaterThan(60_000);
  expect(await sent()).toBeLessThan(500);
  agent.client = (await rig()).client;
  expect(await sent()).toBeGreaterThan(60_000);
  expect(model.requests.map((request) => request.messages.length)).toEqual([201, 203, 205]);
});

describe('on a port with a login', () => {
  async function secured(hooks = []) {
    const folder = mkdtempSync(join(tmpdir(), 'hookbus-host-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const tokenOf = (name: string) => name.repeat(8);
    const tokensFile = join(folder, 'tokens.json');
    writeFileSync(tokensFile, JSON.stringify({ ada: tokenOf('ada'), bob: tokenOf('bob'), portal: tokenOf('portal') }));
    const contexts = [];
    const who = observer('who', BeforeInvocationEvent, ({ context }) => contexts.push(context));
    const { client } = await rig([who, ...hooks], { tokensFile, trusted: ['portal'] });
    const agentOf = (name: string, script: any = ['done']) => {
      const options = { model: new ScriptedModel(script), tools: [echo], sessionId: 'shared' };
      return new GrpcAgent(client, options, { authorization: `Bearer ${tokenOf(name)}` });
    };
    return { agentOf, contexts };
  }
  const DENIED = { code: status.PERMISSION_DENIED, details: expect.stringContaining('--trust') };

  test('a caller works as itself, unless it is trusted', async () => {
    const { agentOf, contexts } = await secured();
    await expect(agentOf('eve').invoke('hi')).rejects.toMatchObject({ code: status.UNAUTHENTICATED });
    await expect(agentOf('ada').invoke('hi', { identity: 'bob' })).rejects.toMatchObject(DENIED);
    await expect(agentOf('ada').invoke('hi', { attributes: { 'hookbus.identity': 'bob' } })).rejects.toMatchObject(
      DENIED,
    );
    await agentOf('ada').invoke('hi');
    await agentOf('portal').invoke('hi', { identity: 'bob' });
    const as = (identity) => ({ identity, attributes: { 'hookbus.identity': identity } });
    await expect.poll(() => contexts).toMatchObject([as('ada'), as('bob')]);
  });

  test("a caller can use neither another's pause nor its bookmark", async () => {
    const { agentOf } = await secured([asking]);
    const [ada, bob] = [agentOf('ada', [calls('echo'), 'done']), agentOf('bob')];
    const answers = { [(await ada.invoke('secret')).interrupts[0].id]: true };
    Object.assign(bob, { held: { ...ada.held }, messages: ada.messages });
    await expect(bob.resume(answers)).rejects.toMatchObject(DENIED);
    Object.assign(bob, { held: { ...ada.held, pause: '' }, messages: [] });
    await bob.invoke('hi');
    expect(bob.messages).toEqual([user('hi'), assistant('done')]);
    expect((await ada.resume(answers)).text).toBe('done');
  });

  const asksTwice = guard('asks-twice', BeforeToolCallEvent, (event) => {
    for (const name of ['first?', 'second?']) event.interrupt({ name });
  });
  test.for([
    ['an answer that names another approver', ({ answers }) => (answers[0].identity = 'bob')],
    ["an answer with another's attribute", ({ answers }) => (answers[0].attributes['hookbus.identity'] = 'bob')],
    ['an answer from nobody', ({ answers }) => (answers[0].attributes = {})],
    ['a caller that budgets would not know', ({ caller }) => (caller.attributes = {})],
  ] as const)("a caller can't put into its own pause %s", async ([, edit]) => {
    const { agentOf } = await secured([asksTwice]);
    const ada = agentOf('ada', [calls('echo'), 'done']);
    const yesTo = ({ interrupts }) => ({ [interrupts[0].id]: true });
    const answers = yesTo(await ada.resume(yesTo(await ada.invoke('go'))));
    const { held } = ada;
    const pause = JSON.parse(held.pause);
    edit(pause);

    ada.held = { ...held, bookmark: '', pause: JSON.stringify(pause) };
    await expect(ada.resume(answers)).rejects.toMatchObject(DENIED);
    ada.held = { ...held, bookmark: '' };
    expect((await ada.resume(answers)).text).toBe('done');
  });
});
