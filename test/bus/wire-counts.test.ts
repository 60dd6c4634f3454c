import { AfterModelCallEvent, BeforeModelCallEvent, BeforeToolCallEvent, MessageAddedEvent } from 'hookbus';
import { Agent, tool } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { Reply, Request } from 'hookbus/proto/bus';
import { expect } from 'vitest';
import { test } from './support/rig.js';

const service = (name, event, run, options?) => ({
  name,
  registerHooks: (registry) => registry.addCallback(event, run, options),
});

const lookUp = tool({
  name: 'look_up',
  description: 'the-tool-spec',
  inputSchema: { type: 'object' },
  run: () => 'x'.repeat(1000),
});

/** Runs one invocation of this many model calls, and gives the calls and answers that crossed the bus, by service. */
async function overhear(rig, { turns, prompt = 'Go', ...options }) {
  const { nats } = await rig.client();
  const heard = [];
  const listen = (subject, type, wanted) =>
    nats.subscribe(rig.subject('*', subject), {
      callback(_error, message) {
        if (type.decode(message.data).kind?.$case !== wanted) return;
        heard.push({ kind: wanted, service: message.subject.split('.')[3], bytes: Buffer.from(message.data) });
      },
    });
  const subscriptions = [listen('replica.*', Request, 'call'), listen('reply.>', Reply, 'changes')];
  await nats.flush();

  const calling = Array.from({ length: turns - 1 }, () => ({ toolUses: [{ name: 'look_up', input: {} }] }));
  const model = new ScriptedModel([...calling, 'the-last-reply']);
  await new Agent({ model, tools: [lookUp], bus: await rig.bus(), conversationManager: false, ...options }).invoke(
    prompt,
  );
  await Promise.all(subscriptions.map((subscription) => subscription.drain()));

  const of = (kind) => (name) =>
    heard.filter((one) => one.kind === kind && one.service === name).map(({ bytes }) => bytes);
  return { model, callsTo: of('call'), answersOf: of('changes') };
}

const holding = (messages, marker) => messages.filter((bytes) => bytes.includes(marker)).length;

const conversation = (length) =>
  Array.from({ length }, (_, index) => ({
    role: index % 2 ? 'assistant' : 'user',
    content: [{ text: `message ${index} `.repeat(20) }],
  }));

test.concurrent('a hook costs one request for each event, and none if it does not match', async ({ rig }) => {
  await rig.serve(service('matching', BeforeToolCallEvent, () => {}, { tools: ['look_*'] }));
  await rig.serve(service('other-tools', BeforeToolCallEvent, () => {}, { tools: ['run_*'] }));
  await rig.serve(service('other-agents', BeforeToolCallEvent, () => {}, { agents: ['billing'] }));

  const { callsTo } = await overhear(rig, { turns: 4 });

  expect(['matching', 'other-tools', 'other-agents'].map((name) => callsTo(name).length)).toEqual([3, 0, 0]);
});

test.concurrent('a replica gets each message, tool spec and attachment once, whichever events hold it', async ({
  rig,
}) => {
  await rig.serve({
    name: 'reader',
    history: true,
    registerHooks(registry) {
      for (const event of [MessageAddedEvent, BeforeModelCallEvent, AfterModelCallEvent])
        registry.addCallback(event, (e) => e.history);
    },
  });
  const image = { format: 'png', source: { bytes: Buffer.from('the-attachment') } };

  const { callsTo } = await overhear(rig, {
    turns: 4,
    prompt: [{ text: 'the-prompt' }, { image }],
    systemPrompt: 'the-system-prompt'.padEnd(1024, '.'),
  });

  const markers = ['the-prompt', 'the-attachment', 'the-tool-spec', 'the-system-prompt', 'the-last-reply'];
  expect(markers.map((marker) => holding(callsTo('reader'), marker))).toEqual([1, 1, 1, 1, 1]);
});

const EDITS = {
  'edits it in place'({ messages }) {
    messages[0].content[0].text = 'the-edit';
  },
  'builds every message anew'(event) {
    event.messages = event.messages.map(({ role, content }) => ({
      role,
      content: content.map((block) => (block.text === 'the-secret' ? { text: 'the-edit' } : { ...block })),
    }));
  },
  'puts one in at the end'({ messages }) {
    messages.push({ role: 'user', content: [{ text: 'the-edit' }] });
  },
};

for (const [how, edit] of Object.entries(EDITS)) {
  for (const where of ['remote', 'local']) {
    test.concurrent(`a message crosses once when a ${where} hook ${how} on every call`, async ({ rig }) => {
      const editor = service('editor', BeforeModelCallEvent, edit, { priority: -1 });
      if (where === 'remote') await rig.serve(editor);
      await rig.serve(service('reader', BeforeModelCallEvent, () => {}));
      const image = { format: 'png', source: { bytes: Buffer.from('the-attachment') } };

      const { model, callsTo, answersOf } = await overhear(rig, {
        turns: 5,
        prompt: [{ text: 'the-secret' }, { image }],
        hooks: where === 'local' ? [editor] : [],
      });

      expect(model.requests.filter((request) => JSON.stringify(request).includes('the-edit'))).toHaveLength(5);
      expect(holding(callsTo('reader'), 'the-edit')).toBe(1);
      expect(holding(answersOf('editor'), 'the-edit')).toBe(where === 'remote' ? 1 : 0);
      expect(holding(answersOf('editor'), 'the-attachment')).toBe(0);
    });
  }
}

test.concurrent('a later request is no larger for a longer conversation', async ({ rig }) => {
  await rig.serve(service('reader', BeforeModelCallEvent, (event) => event.messages));

  const short = (await overhear(rig, { turns: 3, messages: conversation(10) })).callsTo('reader');
  const long = (await overhear(rig, { turns: 3, messages: conversation(1000) })).callsTo('reader');

  expect(long[0].length).toBeGreaterThan(200_000);
  // Only its numbers are longer.
  expect(long[2].length - short[2].length).toBeLessThan(20);
});

test.concurrent('a reply holds only what changed', async ({ rig }) => {
  await rig.serve(service('reader', BeforeModelCallEvent, (event) => event.messages));
  await rig.serve(service('trimmer', BeforeModelCallEvent, (event) => event.messages.splice(2, 2)));

  const { answersOf } = await overhear(rig, { turns: 1, messages: conversation(1000) });

  expect(answersOf('reader').map(({ length }) => length)).toEqual([2]);
  expect(answersOf('trimmer')[0].length).toBeLessThan(50);
});
