import { createHash } from 'node:crypto';
import { BeforeInvocationEvent, BeforeModelCallEvent, MessageAddedEvent } from 'hookbus';
import { SessionManager } from 'hookbus/agent';
import { chatAgent, gate, patterned, pdf, provider, texts } from './support/agents.js';
import { test } from './support/rig.js';

const MIB = 2 ** 20;
const NEARLY_ALL = 32 * MIB - 4096;

// Compared by digest, as a failure would otherwise print megabytes.
const digest = (data) => createHash('sha256').update(data).digest('hex');
const payloadOf = ({ content: [block] }) => block.text ?? block.document.source.bytes;
const onModelCall = (callback, settings?) =>
  provider('editor', (registry) => registry.addCallback(BeforeModelCallEvent, callback), {
    timeoutMs: 25_000,
    ...settings,
  });

test.for([
  [
    'text',
    () => 'naïve 😀 "text"\n'.repeat(NEARLY_ALL / 20),
    (text) => ({ text }),
    (text) => text.slice(1).concat('!'),
  ],
  ['bytes', () => patterned(NEARLY_ALL), pdf, (bytes) => bytes.slice(1)],
])('nearly 32 MiB of %s goes to a worker and back', async ([, make, toBlock, edit], { rig, expect }) => {
  await rig.serve(onModelCall(({ messages: [message] }) => (message.content = [toBlock(edit(payloadOf(message)))])));
  const agent = chatAgent({ bus: await rig.bus() });
  const payload = make();
  await agent.invoke([toBlock(payload)]);
  expect(digest(payloadOf(agent.model.requests[0].messages[0]))).toBe(digest(edit(payload)));
});

test('an event past 32 MiB is too large, on the way out and on the way back', async ({ rig, expect }) => {
  let calls = 0;
  await rig.serve(onModelCall((event) => (calls++, event.messages[0].content.push(pdf(new Uint8Array(33 * MIB))))));
  const bus = await rig.bus();
  const tooLarge = { code: 'too_large', service: 'editor' };
  await expect(chatAgent({ bus, systemPrompt: 'x'.repeat(33 * MIB) }).invoke('hi')).rejects.toMatchObject(tooLarge);
  expect(calls).toBe(0);
  await expect(chatAgent({ bus }).invoke('hi')).rejects.toMatchObject(tooLarge);
  expect(calls).toBe(1);
});

test('several guards of one service all see a large event, which crosses once', async ({ rig, expect }) => {
  const seen = [];
  const look = ({ messages }) => void seen.push(digest(payloadOf(messages[0])));
  await rig.serve(
    provider('policy', (registry) => {
      for (const type of [BeforeInvocationEvent, BeforeModelCallEvent])
        for (let i = 0; i < 3; i++) registry.addGuard(type, look);
    }),
  );
  const { nats } = await rig.client();
  let sent = 0;
  nats.subscribe(rig.subject('policy', 'replica.*'), { callback: (_, { data }) => void (sent += data.length) });
  await nats.flush();

  const bytes = patterned(3 * MIB);
  await chatAgent({ bus: await rig.bus() }).invoke([pdf(bytes)]);
  await nats.flush();
  expect(seen).toEqual(Array(6).fill(digest(bytes)));
  expect(Math.round(sent / bytes.length)).toBe(1);
});

test('values that a hook defined in an answer that came too late are not relied on', async ({ rig, expect }) => {
  const late = gate();
  const append = (text) => (event) => event.messages.push({ role: 'user', content: [{ text }] });
  await rig.serve(
    provider('editor', (registry) => {
      registry.addCallback(BeforeModelCallEvent, append('before'));
      const slow = (event) => late.opened.then(() => append('late')(event));
      registry.addCallback(BeforeModelCallEvent, slow, { timeoutMs: 100, onFailure: 'continue' });
      registry.addCallback(BeforeModelCallEvent, (event) => (late.open(), append('after')(event)));
      registry.addCallback(BeforeModelCallEvent, (event) => event.messages.reverse());
    }),
  );
  const agent = chatAgent({ bus: await rig.bus() });
  await agent.invoke('hi');
  expect(texts(agent.model.requests[0].messages)).toEqual(['after', 'before', 'hi']);
});

test('a small reply does not rely on a large one that is still on its way', async ({ rig, expect }) => {
  const prompt = 'x'.repeat(8 * MIB);
  const write = (event) => (event.systemPrompt = prompt);
  await rig.serve(
    provider('editor', (registry) => {
      registry.addCallback(BeforeModelCallEvent, write, { shadow: true });
      registry.addCallback(BeforeModelCallEvent, write);
    }),
  );
  const agent = chatAgent({ bus: await rig.bus() });
  await agent.invoke('hi');
  expect(agent.model.requests[0].systemPrompt === prompt).toBe(true);
});

test('hooks, observers and conversations work under a small max_payload', async ({ rig, expect }) => {
  await rig.ownServer({ config: 'max_payload: 4096' });
  const observed = [];
  await rig.serve(
    provider('editor', (registry) => {
      registry.addCallback(BeforeInvocationEvent, ({ messages: [{ content }] }) => (content[0].text += '!'));
      registry.addObserver(MessageAddedEvent, ({ message }) => observed.push(message));
    }),
  );
  const bus = await rig.bus();
  const agent = chatAgent({ bus, hooks: [new SessionManager({ store: bus.sessions })] });
  const prompt = '0123456789'.repeat(5000);
  await agent.invoke(prompt);
  await expect.poll(() => texts(observed)).toEqual([`${prompt}!`, 'ok']);
  expect((await bus.sessions.get({ agent: 'agent', sessionId: agent.sessionId })).transcript).toEqual(observed);

  await expect(agent.invoke('hi', { attributes: { prompt } })).rejects.toMatchObject({
    code: 'too_large',
    message: expect.stringContaining('Shorten the attributes'),
  });
});
