// What a turn of a conversation costs on the bus, and what replicas keep between turns.
import { BeforeModelCallEvent, ModelTextEvent, textOf } from 'hookbus';
import { Request } from 'hookbus/proto/bus';
import { describe } from 'vitest';
import { act, chatAgent, gate, guard, provider } from './support/agents.js';
import { test } from './support/rig.js';
import { say as sayStored } from './support/sessions.js';
import { holding, listenIn, totalBytes } from './support/traffic.js';

const conversation = (length) =>
  Array.from({ length }, (_, index) => ({
    role: index % 2 ? 'assistant' : 'user',
    content: [{ text: `<message ${index}> `.padEnd(500, 'x') }],
  }));
const say = (bus, sessionId, prompt, options?) => sayStored(bus, sessionId, prompt, { bus, ...options });
const whole = { conversationManager: false };
const onModelCall = (name, run, settings?) =>
  provider(name, (registry) => registry.addCallback(BeforeModelCallEvent, run), settings);
const reader = (name = 'reader') => onModelCall(name, (event) => void event.messages);
const counted = (heard, wanted) => heard.filter(({ kind }) => kind === wanted).length;

describe.concurrent('a turn', () => {
  test('costs as many bytes and requests after 800 stored messages as after 40', async ({ rig, expect }) => {
    await rig.serve(reader());
    const [bus, during] = await Promise.all([rig.bus(), listenIn(rig)]);
    const secondTurn = async (length) => {
      await say(bus, `chat-${length}`, 'first', { ...whole, messages: conversation(length) });
      return during(() => say(bus, `chat-${length}`, 'second', whole));
    };
    const [short, long] = [await secondTurn(40), await secondTurn(800)];

    for (const heard of [short, long]) {
      expect([counted(heard, 'call'), counted(heard, 'held'), holding(heard, '<message')]).toEqual([1, 0, 0]);
      // On a busy machine an open may be sent more than once, and the last turn's close may come late.
      const hop = heard.filter(({ kind }) => !['open', 'opened', 'close'].includes(kind));
      expect(totalBytes(hop)).toBeLessThan(700);
    }
  });

  test('sends its open with its first call once the replica has been heard', async ({ rig, expect }) => {
    await rig.serve(guard('policy', () => {}));
    const [bus, during] = await Promise.all([rig.bus(), listenIn(rig)]);
    const awaited = async () => (await during(() => act(bus))).filter(({ wantsReply }) => wantsReply);
    await expect.poll(async () => (await awaited()).map(({ kind }) => kind)).toEqual(['call']);
  });

  test('sends nothing of an invocation whose catalog check fails', async ({ rig, expect }) => {
    await rig.serve(reader());
    const [bus, during] = await Promise.all([rig.bus({ require: ['reader'] }), listenIn(rig)]);
    await say(bus, 'chat', 'first');
    await (await rig.operator()).remove('reader');
    const heard = await during(() => expect(say(bus, 'chat', 'second')).rejects.toMatchObject({ code: 'unavailable' }));
    expect(heard.filter(({ kind }) => kind !== 'close')).toEqual([]);
  });

  test('from another agent process goes to the same of four replicas, and sends no message again', async ({
    rig,
    expect,
  }) => {
    const served = new Map();
    for (const replica of 'abcd') {
      const note = ({ context: { sessionId: id } }) => void served.set(id, [...(served.get(id) ?? []), replica]);
      await rig.serve(onModelCall('reader', note));
    }
    const [one, other, during] = await Promise.all([rig.bus(), rig.bus(), listenIn(rig)]);
    const ids = Array.from({ length: 40 }, (_, index) => `chat-${index}`);
    for (const id of ids) await say(one, id, 'first', { ...whole, messages: conversation(30) });
    const heard = await during(async () => {
      for (const id of ids) for (const bus of [other, one]) await say(bus, id, 'more', whole);
    });

    // A replica that is slow to answer on a busy machine is passed over, so a few may move.
    const stayed = [...served.values()].filter((replicas) => new Set(replicas).size === 1);
    expect(stayed.length).toBeGreaterThan(30);
    expect(new Set(stayed.flat()).size).toBe(4);
    expect(holding(heard, '<message 0>')).toBeLessThanOrEqual(2 * (ids.length - stayed.length));
  });

  test("goes to another replica while its conversation's own is full", async ({ rig, expect }) => {
    const released = gate();
    const judged = [];
    for (const replica of 'ab') {
      const judge = () => (judged.push(replica), released.opened);
      const judging = provider('policy', (registry) => registry.addGuard(BeforeModelCallEvent, judge));
      await rig.serve({ ...judging, timeoutMs: 20_000 }, { concurrency: 1, maxQueue: 0 });
    }
    const turns = [];
    for (const count of [1, 2]) {
      turns.push(chatAgent({ bus: await rig.bus(), sessionId: 'same' }).invoke('hi'));
      await expect.poll(() => judged.length).toBe(count);
    }
    released.open();
    await Promise.all(turns);
    expect(judged.toSorted((a, b) => a.localeCompare(b))).toEqual(['a', 'b']);
  });

  test('of an agent in memory sends only what is new, and what its user has edited in place', async ({
    rig,
    expect,
  }) => {
    let seen;
    await rig.serve(onModelCall('reader', ({ messages }) => void (seen = textOf(messages[3]))));
    const [bus, during] = await Promise.all([rig.bus(), listenIn(rig)]);
    const agent = chatAgent({ bus, ...whole, messages: conversation(100) });
    await agent.invoke('first');
    agent.messages[3].content[0].text = 'the-edit';
    const heard = await during(() => agent.invoke('second'));
    expect([seen, holding(heard, '<message'), holding(heard, 'the-edit')]).toEqual(['the-edit', 0, 1]);
  });

  test("doesn't bring back what a hook rewrote in the same way in the last one", async ({ rig, expect }) => {
    const rewrite = ({ messages, conversationState }) => {
      conversationState.seen = messages.length;
      for (const { content } of messages) content[0].text = content[0].text.replace('<message', '<rewritten');
    };
    await Promise.all([rig.serve(onModelCall('editor', rewrite, { history: true })), rig.serve(reader())]);
    const [bus, during] = await Promise.all([rig.bus(), listenIn(rig)]);
    await say(bus, 'chat', 'first', { ...whole, messages: conversation(100) });
    let sent;
    const heard = await during(async () => (sent = await say(bus, 'chat', 'second', whole)));
    expect(sent.filter((message) => textOf(message).startsWith('<rewritten'))).toHaveLength(100);
    expect(holding(heard, '<rewritten')).toBe(0);
  });

  test("sends the conversation's state and history once, however many pieces a reply has", async ({ rig, expect }) => {
    const start = ({ conversationState }) => void (conversationState.mine ??= 'the-state'.repeat(1000));
    const pieces = [];
    const read = ({ conversationState }) => void pieces.push(conversationState.mine.length);
    const hooks = (registry) => registry.addCallback(ModelTextEvent, read, { split: 'any' });
    await rig.serve(provider('streamer', hooks, { history: true }));
    const [bus, during] = await Promise.all([rig.bus(), listenIn(rig)]);
    const agent = chatAgent({ bus, ...whole, messages: conversation(100) });
    agent.hooks.addCallback(BeforeModelCallEvent, start, { history: true });
    const heard = await during(async () => {
      for (const prompt of ['first', 'second']) for await (const _event of agent.stream(prompt));
    });
    expect(pieces.length).toBeGreaterThan(2);
    expect(new Set(pieces)).toEqual(new Set([9000]));
    expect([holding(heard, 'the-state'), holding(heard, '<message 0>')]).toEqual([1, 1]);
  });
});

describe.concurrent("a replica's cache", () => {
  const start = { ...whole, messages: conversation(30) };

  test('gives nothing to a later conversation with the same session id', async ({ rig, expect }) => {
    await rig.serve(reader());
    const [bus, during] = await Promise.all([rig.bus(), listenIn(rig)]);
    const turn = () => chatAgent({ bus, sessionId: 'same', ...start }).invoke('hi');
    await turn();
    const heard = await during(turn);
    expect(heard.filter(({ kind }) => kind === 'held').map(({ bytes }) => bytes.length)).toEqual([2]);
    expect(holding(heard, '<message 0>')).toBe(1);
  });

  test('holds nothing of a conversation that has been deleted', async ({ rig, expect }) => {
    const { replica } = await rig.serve(reader());
    const [bus, other, during, { nats }] = await Promise.all([rig.bus(), rig.bus(), listenIn(rig), rig.client()]);
    const heard = await during(() => say(bus, 'chat', 'first', start));
    const [open, call] = ['open', 'call'].map((name) => Request.decode(heard.find(({ kind }) => kind === name).bytes));
    const subject = rig.subject('reader', `replica.${replica}`);
    const send = (kind) => Request.encode({ lease: 'again', kind }).finish();
    const heldBytes = async () => {
      await nats.request(subject, send(open.kind), { timeout: 20_000 });
      const recall = send({ $case: 'recall', value: call.kind.value.conversation });
      const { data } = await nats.request(subject, recall, { timeout: 20_000 });
      nats.publish(subject, send({ $case: 'close', value: {} }));
      return data.length;
    };
    expect(await heldBytes()).toBeGreaterThan(30 * 32);
    await other.sessions.delete({ agent: 'agent', sessionId: 'chat' });
    await expect.poll(heldBytes).toBe(2);
  });

  test('keeps the latest conversations that fit, and a miss costs one more request', async ({ rig, expect }) => {
    await rig.serve(reader(), { cacheBytes: 80_000 });
    const [bus, during] = await Promise.all([rig.bus(), listenIn(rig)]);
    for (const id of 'abcde') await say(bus, id, 'first', start);
    const turn = async (id) => {
      const heard = await during(() => say(bus, id, 'second', whole));
      return [counted(heard, 'call'), holding(heard, '<message 0>')];
    };
    expect([await turn('e'), await turn('a')]).toEqual([
      [1, 0],
      [2, 1],
    ]);
  });
});
