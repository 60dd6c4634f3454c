import { status } from '@grpc/grpc-js';
import { textOf } from 'hookbus';
import { Agent, SessionManager, SlidingWindowConversationManager } from 'hookbus/agent';
import { fromWireMessage } from 'hookbus/server';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { lines } from './client.js';
import { busOn, echoModel, serve } from './in-process.js';

let nats;
beforeAll(async () => {
  nats = await startNats();
});
afterAll(() => nats.stop());

const ODD_IDS = [
  'a',
  'a.b',
  'a.*',
  '*',
  '>',
  ' a',
  '\uFEFFa',
  'a\r\nb',
  '../a',
  '__proto__',
  '会話',
  '😀',
  'x'.repeat(512),
];

test('odd ids each name a conversation of their own, which is listed in pages and deleted', async () => {
  const { client } = await serve({ model: echoModel() }, { bus: await busOn(nats) });
  await Promise.all(ODD_IDS.map((sessionId, index) => client.invoke({ prompt: `#${index}`, sessionId })));
  await client.delete('*');
  const kept = ODD_IDS.filter((id) => id !== '*');

  for (const id of kept) expect(lines(await client.get(id))[0]).toBe(`#${ODD_IDS.indexOf(id)}`);
  expect((await client.get('*')).error.code).toBe(status.NOT_FOUND);
  await expect(client.delete('*')).rejects.toMatchObject({ code: status.NOT_FOUND });

  const pages = [await client.list({ pageSize: 5 })];
  while (pages.at(-1).nextPageToken)
    pages.push(await client.list({ pageSize: 5, pageToken: pages.at(-1).nextPageToken }));
  expect(pages.map(({ sessions }) => sessions.length)).toEqual([5, 5, 2]);
  expect(new Set(pages.flatMap(({ sessions }) => sessions.map(({ sessionId }) => sessionId)))).toEqual(new Set(kept));
});

test('an id or a page token that is not usable is refused', async () => {
  const { client } = await serve({ model: echoModel() }, { bus: await busOn(nats) });
  for (const sessionId of ['x'.repeat(513), 'half a pair \ud800']) {
    expect((await client.invoke({ prompt: 'Hi', sessionId })).error.code).toBe(status.INVALID_ARGUMENT);
  }
  expect((await client.get('')).error.code).toBe(status.INVALID_ARGUMENT);
  await expect(client.list({ pageToken: 'zzz' })).rejects.toMatchObject({ code: status.INVALID_ARGUMENT });
});

test("one agent doesn't reach another's conversations", async () => {
  const bus = await busOn(nats);
  const one = await serve({ name: 'one', model: echoModel() }, { bus });
  const two = await serve({ name: 'two', model: echoModel() }, { bus });
  const { started } = await one.client.invoke({ prompt: 'Hi' });

  expect((await one.client.list()).sessions).toMatchObject([{ sessionId: started.sessionId, messageCount: 2 }]);
  expect((await two.client.list()).sessions).toEqual([]);
  expect((await two.client.get(started.sessionId)).error.code).toBe(status.NOT_FOUND);
});

test('a transcript comes back whole and exact, though it is larger than a gRPC message may be by default', async () => {
  const content = [
    { text: 'broken \ud800' },
    { image: { format: 'png', source: { bytes: Uint8Array.of(0, 255) } } },
    { document: { name: 'a', format: 'pdf', citations: { enabled: true }, source: { bytes: Uint8Array.of(1) } } },
  ];
  const later = Array.from({ length: 301 }, (_, index) => ({
    role: index % 2 === 0 ? 'assistant' : 'user',
    content: [{ text: `${index} `.repeat(5000) }],
  }));
  const messages = [{ role: 'user', content }, ...later];
  const { client } = await serve(
    { model: echoModel(), messages, conversationManager: false },
    { bus: await busOn(nats) },
  );
  await client.invoke({ prompt: 'Hi', sessionId: 's' });

  const stored = await client.get('s');
  expect(stored.events[0]).toMatchObject({ $case: 'session', value: { messageCount: 304, paused: false } });
  expect(stored.all('message').slice(0, -2).map(fromWireMessage)).toEqual(messages);
});

test('with storage off, whatever names a session is refused', async () => {
  const bus = await busOn(nats);
  const { client } = await serve({ model: echoModel() }, { bus, sessions: false });
  const refusal = { code: status.FAILED_PRECONDITION, details: expect.stringContaining('stores no conversations') };

  expect((await client.invoke({ prompt: 'Hi' })).result.text).toBe('You said: Hi');
  expect((await bus.sessions.list()).sessions).toEqual([]);
  expect((await client.invoke({ prompt: 'Hi', sessionId: 's' })).error).toMatchObject(refusal);
  expect((await client.resume({ sessionId: 's' })).error).toMatchObject(refusal);
  await expect(client.list()).rejects.toMatchObject(refusal);
});

describe('the store', () => {
  const key = { agent: 'agent', sessionId: 's' };
  const said = (text, index) => ({ role: index % 2 === 0 ? 'user' : 'assistant', content: [{ text }] });
  const agentOn = ({ sessions }, options) =>
    new Agent({ model: echoModel(), sessionId: 's', hooks: [new SessionManager({ store: sessions })], ...options });

  test('keeps starting messages that are too many for the window', async () => {
    const bus = await busOn(nats);
    const start = ['a', 'b', 'c', 'd', 'e', 'f'];
    const model = echoModel();
    const conversationManager = new SlidingWindowConversationManager({ windowSize: 4 });
    await agentOn(bus, { model, messages: start.map(said), conversationManager }).invoke('Hi');

    const { transcript, history } = await bus.sessions.get(key);
    expect(transcript.map(textOf)).toEqual([...start, 'Hi', 'You said: Hi']);
    expect(model.requests[0].messages.map(textOf)).toEqual(['e', 'f', 'Hi']);
    expect(history).toEqual(transcript.slice(-4));
  });

  test('does not get a deleted conversation back from a live agent', async () => {
    const bus = await busOn(nats);
    const stored = async () => (await bus.sessions.get(key)).transcript.map(textOf);
    const agent = agentOn(bus, { messages: ['a', 'b'].map(said) });
    await agent.invoke('Forget this');
    await bus.sessions.delete(key);
    await agent.invoke('Hi');
    expect(await stored()).toEqual(['Hi', 'You said: Hi']);

    await bus.sessions.delete(key);
    await agent.fork({ sessionId: 's' }).invoke('Anew');
    expect(await stored()).toEqual(['a', 'b', 'Anew', 'You said: Anew']);
  });
});
