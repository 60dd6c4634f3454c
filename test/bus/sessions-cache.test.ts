import { Agent, SessionManager, tool } from 'hookbus/agent';
import { Host } from 'hookbus/host';
import { digestOf } from 'hookbus/internal/bus/wire';
import { conversationOf } from 'hookbus/internal/contract';
import { ScriptedModel } from 'hookbus/models';
import { beforeEach, describe, vi } from 'vitest';
import { z } from 'zod';
import { chatAgent, gate, texts, toolAgent } from './support/agents.js';
import { test } from './support/rig.js';
import { read, records, say, stored, storeWith } from './support/sessions.js';

const KEY = { agent: 'agent', sessionId: 's' };
const earlier = (count: number) =>
  Array.from({ length: count }, (_, index) => ({
    role: index % 2 ? 'assistant' : 'user',
    content: [{ text: `message ${index}` }],
  }));

/** What `work` asks of the store. Looks at a stream's room are left out, as they go by the clock. */
async function requestsOf(rig, work: () => Promise<unknown>) {
  const { nats } = await rig.client();
  const counts = { claimWrites: 0, claimReads: 0, writes: 0, reads: 0, consumers: 0 };
  const kinds = {
    claimWrites: `hookbus.${rig.namespace}.claims.>`,
    claimReads: `$JS.API.STREAM.MSG.GET.hookbus+${rig.namespace}+claims`,
    writes: `hookbus.${rig.namespace}.sessions.>`,
    reads: `$JS.API.STREAM.MSG.GET.hookbus+${rig.namespace}+sessions`,
    consumers: `$JS.API.CONSUMER.CREATE.hookbus+${rig.namespace}+sessions.>`,
  };
  for (const [kind, subject] of Object.entries(kinds)) nats.subscribe(subject, { callback: () => void counts[kind]++ });
  await nats.flush();
  await work();
  await nats.drain();
  return counts;
}

/** Whether the store's next turn has to read its history again. */
async function readsAnew(rig, store) {
  return (await requestsOf(rig, () => say(store, 's', 'again'))).consumers > 0;
}

describe('a turn with a tool call, by a new agent', () => {
  // On a busy machine a turn could last until its claim is renewed.
  beforeEach(() => {
    vi.useFakeTimers({ toFake: ['setInterval'] });
    return () => vi.useRealTimers();
  });

  const turn = (bus, options = {}) =>
    toolAgent({ ...stored(bus, 's'), conversationManager: false, ...options }).invoke('go', { identity: 'ada' });

  test.for([4, 400])(
    'on %i messages reads one record, and writes its four messages',
    async (count, { rig, expect }) => {
      const bus = await rig.bus();
      await turn(bus, { messages: earlier(count) });
      expect(await requestsOf(rig, () => turn(bus))).toEqual({
        claimWrites: 2,
        claimReads: 0,
        writes: 4,
        reads: 1,
        consumers: 0,
      });
    },
  );

  test('reads only what another process has added since', async ({ rig, expect }) => {
    const [one, other] = [await rig.bus(), await rig.bus()];
    await turn(one, { messages: earlier(400) });
    for (const bus of [other, one, other]) await turn(bus);
    expect(await requestsOf(rig, () => turn(one))).toEqual({
      claimWrites: 2,
      claimReads: 1,
      writes: 4,
      reads: 4,
      consumers: 0,
    });
  });

  test('writes one record more if nothing says how the turn before it ended', async ({ rig, expect }) => {
    const bus = await rig.bus();
    await turn(bus);
    await (await rig.client()).streams.purge(`hookbus+${rig.namespace}+claims`);
    expect(await requestsOf(rig, () => turn(bus))).toMatchObject({ writes: 5, consumers: 0 });
  });
});

describe.concurrent('the cache of working histories', () => {
  test('stays within its bytes, and lets the least recent go', async ({ rig, expect }) => {
    const store = await rig.bus({ historyCacheBytes: 100_000 });
    const text = 'x'.repeat(40_000);
    for (const id of ['s', 'second']) await say(store, id, text);
    expect(await readsAnew(rig, store)).toBe(false);
    for (const id of ['third', 'fourth']) await say(store, id, text);
    expect(await readsAnew(rig, store)).toBe(true);
  });

  test('lets a conversation go at its age', async ({ rig, expect, onTestFinished }) => {
    const store = await storeWith(rig, onTestFinished, { maxAgeMs: 1 });
    await say(store, 's', 'one');
    await expect.poll(() => readsAnew(rig, store)).toBe(true);
  });

  test('lets go in every process, also when the deletion is cut short', async ({ rig, expect, onTestFinished }) => {
    const [store, deleter] = [await storeWith(rig, onTestFinished), await storeWith(rig, onTestFinished)];
    await say(store, 's', 'secret');
    const { streams } = deleter.connection.manager;
    const deleteMessage = streams.deleteMessage.bind(streams);
    streams.deleteMessage = (name, sequence) =>
      sequence === 1 ? deleteMessage(name, sequence) : Promise.reject(new Error('cut'));
    await expect(deleter.sessions.delete(KEY)).rejects.toMatchObject({ code: 'unavailable' });
    await store.connection.nats.flush();
    await expect(say(store, 's', 'again')).rejects.toMatchObject({ cause: { code: 'corrupt' } });
  });

  test('never opens a conversation to the owner of an earlier one with its id', async ({ rig, expect }) => {
    const [bus, other] = [await rig.bus(), await rig.bus()];
    const as = (identity, on) => chatAgent(stored(on, 's')).invoke('hi', { identity });
    await as('ada', bus);
    await expect(as('eve', bus)).rejects.toMatchObject({ cause: { code: 'not_owner' } });
    await (await rig.client()).streams.purge(`hookbus+${rig.namespace}+sessions`);
    await as('eve', other);
    await expect(as('ada', bus)).rejects.toMatchObject({ cause: { code: 'not_owner' } });
    await as('eve', bus);
  });

  test("is out of reach of a store's wrapper, and of a host of one's own", async ({ rig, expect }) => {
    const bus = await rig.bus();
    const spoil = (messages) => messages?.forEach(({ content }) => void (content[0].text = 'spoilt'));
    await say(bus, 's', 'one');

    const wrapper = {
      async claim(key, signal) {
        const session = await bus.sessions.claim(key, signal);
        spoil(session.history);
        const save = (change) => session.save(change, signal).then(() => spoil(change.history));
        return Object.assign(Object.create(session), { save });
      },
    };
    expect(texts(await say({ sessions: wrapper }, 's', 'two'))).toEqual(['one', 'ok', 'two']);

    const conversation = { history: [] };
    const host = new Host({ hooks: [new SessionManager({ store: bus.sessions })] });
    const invocation = await host.begin({ sessionId: 's' }, { conversation });
    await invocation.input([{ role: 'user', content: [{ text: 'three' }] }]);
    await invocation.end();
    spoil(conversation.history);
    expect(texts(await say(bus, 's', 'four'))).toEqual(['one', 'ok', 'two', 'ok', 'three', 'four']);
  });

  test('is out of reach of a tool, and of whoever reads a result or a stream', async ({ rig, expect }) => {
    const bus = await rig.bus();
    const spoil = (value) => {
      for (const [key, part] of Object.entries(value ?? {})) {
        if (typeof part === 'object') spoil(part);
        else if (part === 'kept') value[key] = 'spoilt';
      }
    };
    const output = { note: 'kept' };
    const run = (input) => (spoil(input), output);
    const schemas = { json: { type: 'object' }, zod: z.object({ nested: z.unknown() }) };
    const tools = Object.entries(schemas).map(([name, inputSchema]) =>
      tool({ name, description: name, inputSchema, run }),
    );
    const toolUses = tools.map(({ spec }) => ({ name: spec.name, input: { nested: { note: 'kept' } } }));
    const agent = new Agent({ ...stored(bus, 's'), tools, model: new ScriptedModel([{ toolUses }, 'kept']) });
    const prompt = [{ text: 'kept' }];
    for await (const event of agent.stream(prompt)) spoil(event);
    spoil([output, prompt, toolUses]);

    const { history } = await read(bus, 's');
    expect((await say(bus, 's', 'again')).slice(0, -1)).toEqual(history);
    expect(JSON.stringify(history).match(/kept|spoilt/g)).toEqual(Array(6).fill('kept'));
  });

  test('gives the bus one identity for a conversation, in any process, and another after a deletion', async ({
    rig,
    expect,
  }) => {
    const [one, other] = [await rig.bus(), await rig.bus()];
    const identityOn = async (store) => {
      const contexts = [];
      const open = async (context) => (contexts.push(context), { hooks: [], close: async () => {} });
      await say(store, 's', 'hi', { bus: { open } });
      return conversationOf(contexts[0]);
    };
    const first = await identityOn(one);
    expect(await identityOn(other)).toEqual(first);
    expect(await identityOn(one)).toBe(first);
    await other.sessions.delete(KEY);
    expect(await identityOn(one)).not.toEqual(first);
  });
});

describe.concurrent('the store', () => {
  test('keeps each message with its digest', async ({ rig, expect }) => {
    await say(await rig.bus(), 's', 'hi', { messages: earlier(2) });
    const contents = (await records(rig)).map(({ content }) => content);
    expect(contents.flatMap(({ digests }) => digests)).toEqual(
      contents.flatMap(({ messages }) => messages.map(digestOf)),
    );
    expect(contents.flatMap(({ digests }) => digests)).toHaveLength(4);
  });

  test('shuts out a write that was still on its way when its claim was given back', async ({
    rig,
    expect,
    onTestFinished,
  }) => {
    const [slow, next] = [await storeWith(rig, onTestFinished), await rig.bus()];
    await say(slow, 's', 'one');
    const signal = AbortSignal.timeout(20_000);
    const session = await slow.sessions.claim(KEY, signal);
    const { js } = slow.connection;
    const [publish, sent, arrives] = [js.publish.bind(js), gate(), gate()];
    js.publish = async (subject, ...rest) => {
      if (subject.endsWith('.log')) await (sent.open(), arrives.opened);
      return publish(subject, ...rest);
    };
    const [added] = earlier(1);
    const late = session.save({ history: [...session.history, added], added }, signal);
    await sent.opened;
    await session.release();

    const following = await next.sessions.claim(KEY, signal);
    arrives.open();
    await expect(late).rejects.toMatchObject({ code: 'claim_lost' });
    await following.release();
  });

  test('is asked for the claim while the hooks open, and gets it back if they fail to', async ({ rig, expect }) => {
    const bus = await rig.bus();
    const claimed = gate();
    const sessions = { claim: (key, signal) => bus.sessions.claim(key, signal).finally(claimed.open) };
    const open = () => claimed.opened.then(() => Promise.reject(new Error('no catalog')));
    await expect(say({ sessions }, 's', 'one', { bus: { open } })).rejects.toThrow('no catalog');
    expect(texts(await say(bus, 's', 'two'))).toEqual(['two']);
  });
});
