// The slips of someone who writes a loop of their own. None may run a tool twice or unjudged, or hide a failure.
import { setTimeout as delay } from 'node:timers/promises';
import {
  AfterModelCallEvent,
  AfterToolCallEvent,
  AfterToolsEvent,
  ALL_EVENTS,
  BeforeToolsEvent,
  MessageAddedEvent,
} from 'hookbus';
import { expect, test } from 'vitest';
import { Host } from './host.js';

const MODEL = { modelId: 'm', toolSpecs: [{ name: 'pay', description: 'Pays', inputSchema: {} }] };
const TOOLS = new Map([['pay', {}]]);
const PAID = { content: [{ text: 'paid' }] };
const saying = (text) => ({ message: { role: 'assistant', content: [{ text }] }, stopReason: 'end_turn' });
const slowly = (then = () => {}) => delay(5).then(then);

function fail() {
  throw new Error('boom');
}

/** An invocation whose input has passed, with one callback. `events` notes each event with its outcome. */
async function begin(type = MessageAddedEvent, callback = (_event) => {}, start = {}) {
  const events = [];
  const note = (event) => void events.push([event.type, 'outcome' in event ? event.outcome : ''].join(' ').trim());
  const registerHooks = (registry) => {
    for (const each of ALL_EVENTS) registry.addCallback(each, note);
    registry.addCallback(type, callback);
  };
  const conversation = { history: [] };
  const invocation = await new Host({ hooks: [{ name: 'hooks', registerHooks }] }).begin(
    {},
    { conversation, ...start },
  );
  await invocation.input([{ role: 'user', content: [{ text: 'hi' }] }]);
  const call = () =>
    invocation.message({
      role: 'assistant',
      content: [{ toolUse: { toolUseId: 'a', name: 'pay', input: { amount: 1 } } }],
    });
  const judge = () => call().then(() => invocation.tools(TOOLS));
  return { invocation, conversation, events, call, judge };
}

test('a tool gets the input that was judged, whatever the host edits', async () => {
  const onProgress = ({ toolUse }) => toolUse && (toolUse.input.amount = 999);
  const batch = await (await begin(undefined, undefined, { onProgress })).judge();
  batch.steps[0].requested.input.amount = 99;
  expect(await batch.steps[0].next()).toMatchObject({ input: { amount: 1 } });
});

test("a step's input is a copy of the request alone, and a misspelt request is refused", async () => {
  const { invocation, conversation } = await begin();
  await expect(invocation.model({ ...MODEL, system: 'Be brief' })).rejects.toThrow('"system"');
  const { input } = await invocation.model(MODEL);
  input.messages.length = 0;
  expect([Object.keys(input), conversation.history.length]).toEqual([['messages', 'toolSpecs', 'systemPrompt'], 1]);
});

test('a tool runs once though its settle is not awaited', async () => {
  const [step] = (await (await begin(AfterToolCallEvent, () => slowly())).judge()).steps;
  await step.next();
  void step.settle(PAID);
  expect(await step.next()).toBeUndefined();
});

test('a batch whose end is not awaited does not run again, and its failure is not lost', async () => {
  const { invocation, judge } = await begin(AfterToolsEvent, () => slowly(fail));
  const batch = await judge();
  batch.end().catch(() => {});
  await expect(invocation.tools(TOOLS)).rejects.toThrow('still at work');
  await expect(invocation.end()).rejects.toMatchObject({ code: 'threw' });
});

test('a model is called once for each BeforeModelCall, one at a time', async () => {
  const { invocation } = await begin(AfterModelCallEvent, () => slowly());
  const [first, second] = await Promise.allSettled([invocation.model(MODEL), invocation.model(MODEL)]);
  let calls = 0;
  const generate = async () => saying(`reply ${++calls}`);
  await Promise.allSettled([first.value.run(generate), first.value.run(generate)]);
  expect([second.status, calls, (await invocation.end()).text]).toEqual(['rejected', 1, 'reply 1']);
});

test('an end during BeforeTools still fires AfterTools', async () => {
  const { invocation, call, events } = await begin(BeforeToolsEvent, () => slowly());
  await call();
  void invocation.tools(TOOLS);
  await expect(invocation.end({ error: new Error('late') })).rejects.toThrow('late');
  expect(events.slice(-2)).toEqual(['AfterTools cancelled', 'AfterInvocation error']);
});

test.for([new Error('down'), 'down'])('an error that is passed bare, as %o, ends the invocation', async (error) => {
  const { invocation, events } = await begin();
  await expect(invocation.end(error)).rejects.toBe(error);
  expect(events.at(-1)).toBe('AfterInvocation error');
});

test("a model's error that the host swallows is not taken for a success", async () => {
  const { invocation } = await begin();
  const step = await invocation.model(MODEL);
  await step.settle({ reply: undefined, error: new Error('down') }).catch(() => {});
  await expect(invocation.end()).rejects.toThrow('down');
});

test('a result that a hook failed on is withheld from a host that goes on', async () => {
  const { judge } = await begin(MessageAddedEvent, ({ message }) => void (message.content[0].toolResult && fail()));
  const batch = await judge();
  await expect(batch.run(async () => PAID.content)).rejects.toThrow('boom');
  expect(JSON.stringify(batch.steps[0].result)).not.toContain('paid');
});

test('an onProgress that throws aborts the invocation, and every step is closed', async () => {
  const onProgress = ({ type }) => type === 'toolResult' && fail();
  const { judge, events } = await begin(undefined, undefined, { onProgress });
  await expect((await judge()).run(async () => PAID.content)).rejects.toThrow('boom');
  expect(events.at(-1)).toBe('AfterTools ok');
});
