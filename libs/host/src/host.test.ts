// What only a host of someone else's can get wrong. The table in hookbus/conformance covers the rest.
import {
  AfterInvocationEvent,
  AfterModelCallEvent,
  AfterToolCallEvent,
  AfterToolsEvent,
  ALL_EVENTS,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
  HookError,
  MessageAddedEvent,
} from 'hookbus';
import { describe, expect, test } from 'vitest';
import { Host } from './host.js';

const PROMPT = { role: 'user', content: [{ text: 'hi' }] };
const calling = (...ids) => ({
  role: 'assistant',
  content: ids.map((toolUseId) => ({ toolUse: { toolUseId, name: 'pay', input: { to: toolUseId } } })),
});
const MODEL = { modelId: 'm', toolSpecs: [{ name: 'pay', description: 'Pays', inputSchema: {} }] };
const TOOLS = new Map([['pay', {}]]);

function fail() {
  throw new Error('boom');
}

/** A host with these callbacks, as pairs of an event and a function. `events` notes each event with its outcome. */
function setUp(callbacks = [], options = {}) {
  const events = [];
  const provider = {
    name: 'hooks',
    registerHooks(registry) {
      for (const type of ALL_EVENTS.filter((type) => type !== MessageAddedEvent)) {
        registry.addCallback(
          type,
          (event) => void events.push(type.phase === 'after' ? `${type.name} ${event.outcome}` : type.name),
        );
      }
      for (const [type, run] of callbacks) registry.addCallback(type, run);
    },
  };
  const conversation = { history: [] };
  const host = new Host({ hooks: [provider], ...options });
  const begin = (sender = {}, start = {}) => host.begin(sender, { conversation, ...start });
  return { begin, events, conversation };
}

const lastResults = ({ history }) => history.at(-1).content.map(({ toolResult }) => toolResult.content[0].text);

describe('a host that swallows every error', () => {
  test.for(
    [
      BeforeInvocationEvent,
      MessageAddedEvent,
      BeforeModelCallEvent,
      AfterModelCallEvent,
      BeforeToolsEvent,
      BeforeToolCallEvent,
      AfterToolCallEvent,
      AfterToolsEvent,
    ].map((type) => [type.name, type]),
  )('is given no work after a failure on %s, and ends in that failure', async ([, type]) => {
    const work = [];
    const { begin, events } = setUp([[type, () => fail(work.push('failed'))]]);
    const swallow = (promise) => promise?.catch(() => undefined);
    const invocation = await begin();
    await swallow(invocation.input([PROMPT]));
    for (const id of ['a', 'b']) {
      const step = await swallow(invocation.model(MODEL));
      await swallow(step?.run(async () => work.push('model') && { message: calling(id), stopReason: 'tool_use' }));
      const batch = await swallow(invocation.tools(TOOLS));
      await swallow(batch?.run(async () => work.push('tool') && []));
    }
    await expect(invocation.end()).rejects.toBeInstanceOf(HookError);
    expect(work.slice(work.indexOf('failed'))).toEqual(['failed']);
    expect(events.at(-1)).toBe('AfterInvocation hook_failed');
  });

  test("can't go on past a refusal of the input, or a hook's endTurn", async () => {
    const refused = await setUp([[BeforeInvocationEvent, (event) => void (event.cancel = 'No')]]).begin();
    await refused.input([PROMPT]);
    expect(await refused.model(MODEL)).toMatchObject({ type: 'refused', reason: 'No', by: { service: 'hooks' } });
    await expect(refused.message(calling('a'))).rejects.toThrow('the invocation is over');
    expect((await refused.end()).stopReason).toBe('cancelled');

    const ended = await setUp([[AfterToolsEvent, (event) => void (event.endTurn = true)]]).begin();
    await ended.input();
    await ended.message(calling('a'));
    await (await ended.tools(TOOLS)).run(async () => []);
    await expect(ended.model(MODEL)).rejects.toThrow('the invocation is over');
    await ended.end();
  });
});

test('a host that has not said that it sends follow-ups fails the hook that asks for one', async () => {
  const nag = (registry) => registry.addCallback(AfterInvocationEvent, (event) => void (event.resume = 'Again'));
  const end = async (maxFollowUps?: number) => {
    const invocation = await new Host({ hooks: [{ name: 'nag', registerHooks: nag }], maxFollowUps }).begin();
    await invocation.input([{ role: 'user', content: [{ text: 'hi' }] }]);
    await invocation.end();
    return invocation.followUp?.message;
  };
  await expect(end()).rejects.toMatchObject({ code: 'invalid', service: 'nag' });
  expect(await end(1)).toEqual({ role: 'user', content: [{ text: 'Again' }] });
});

test('a step that would pass hooks by is refused', async () => {
  const invocation = await setUp().begin();
  await expect(invocation.model(MODEL)).rejects.toThrow('input() has to pass first');
  await invocation.input([PROMPT]);
  await expect(invocation.input([PROMPT])).rejects.toThrow('only once');
  await expect(invocation.tools(TOOLS)).rejects.toThrow('has no calls');
  const step = await invocation.model(MODEL);
  await expect(invocation.model(MODEL)).rejects.toThrow('settle the model step first');
  const reply = { message: calling('a'), stopReason: 'tool_use' };
  await step.settle({ reply });
  await expect(step.settle({ reply })).rejects.toThrow('has ended already');
  await expect(step.run(fail)).rejects.toThrow('has ended already');
  await expect(invocation.model(MODEL)).rejects.toThrow('Call tools() first');
  const [call] = (await invocation.tools(TOOLS)).steps;
  await expect(invocation.tools(TOOLS)).rejects.toThrow('end the batch');
  await call.next();
  await expect(call.next()).rejects.toThrow('settle the call');
  await invocation.end();
});

test('end() closes an open model step, and says of a call that was at work that its outcome is unknown', async () => {
  const first = setUp();
  const waiting = await first.begin();
  await waiting.input([PROMPT]);
  const step = await waiting.model(MODEL);
  await expect(waiting.end({ error: new Error('gone') })).rejects.toThrow('gone');
  await expect(step.run(fail)).rejects.toThrow('has ended already');
  expect(first.events.slice(-2)).toEqual(['AfterModelCall error', 'AfterInvocation error']);

  const { begin, events, conversation } = setUp();
  const invocation = await begin();
  await invocation.input();
  await invocation.message(calling('a', 'b'));
  const { steps } = await invocation.tools(TOOLS);
  await steps[0].next();
  await invocation.end();
  expect(await steps[1].next()).toBeUndefined();
  expect(events.slice(-4, -1)).toEqual(['AfterToolCall cancelled', 'AfterToolCall cancelled', 'AfterTools cancelled']);
  expect(lastResults(conversation)).toEqual([expect.stringContaining('unknown'), 'The tool was not run.']);
});

test('a host with no model pauses, and goes on from stored JSON as the first caller', async () => {
  const callers = [];
  const ask = (event) => {
    callers.push(event.context.attributes.user);
    event.cancel = event.interrupt({ name: 'ok' }) !== 'yes';
  };
  const { begin, conversation } = setUp([[BeforeToolCallEvent, ask]]);
  const first = await begin({ attributes: { user: 'caller' } });
  await first.input();
  await first.message(calling('a'));
  const paused = await first.tools(TOOLS);
  expect([paused.verdict, await paused.steps[0].next()]).toEqual(['paused', undefined]);
  const [{ id }] = (await first.end()).interrupts;

  const stored = JSON.parse(JSON.stringify(conversation));
  const second = await begin({ attributes: { user: 'approver' } }, { conversation: stored, answers: { [id]: 'yes' } });
  await second.input();
  const batch = await second.tools(TOOLS);
  expect(await batch.steps[0].next()).toMatchObject({ name: 'pay', input: { to: 'a' } });
  await batch.steps[0].settle({ content: [{ text: 'paid' }] });
  await batch.end();
  await second.end();
  expect([lastResults(stored), stored.pending, callers]).toEqual([['paid'], undefined, ['caller', 'caller']]);
});

test.for([
  [{ readOnly: { 'BeforeModelCall.systemPrompt': 'it has none' } }, 'it has none, so systemPrompt is read-only'],
  [{ checkMessage: ({ content }) => (content[0].text === 'new' ? 'too new' : undefined) }, 'too new'],
])("a write past the limits %o is its hook's failure", async ([limits, problem]) => {
  const write = (event) => {
    event.systemPrompt = 'Be brief';
    event.messages = [{ role: 'user', content: [{ text: 'new' }] }];
  };
  const invocation = await setUp([[BeforeModelCallEvent, write]], { limits }).begin();
  await invocation.input([PROMPT]);
  const failure = { code: 'invalid', service: 'hooks', message: expect.stringContaining(problem) };
  await expect(invocation.model(MODEL)).rejects.toMatchObject(failure);
  await expect(invocation.end()).rejects.toMatchObject(failure);
});

test('mistakes in the set-up and the input are named', async () => {
  expect(() => new Host({})).toThrow('Pass bus, hooks or both');
  expect(() => new Host({ bus: Promise.resolve() })).toThrow('await connectBus()');
  expect(() => setUp([], { limits: { readOnly: { systemPrompt: 'none' } } })).toThrow('systemPrompt');
  const { begin } = setUp();
  await expect(begin({ attribute: {} })).rejects.toThrow('attribute');
  await expect(begin({}, { answer: {} })).rejects.toThrow('answer');
  await expect(begin({}, { conversation: { history: [{ role: 'system' }] } })).rejects.toThrow('role');
  await expect(begin({}, { conversation: { history: [], pending: {} } })).rejects.toThrow("conversation's pause");
  const invocation = await begin();
  await expect(invocation.input([{ role: 'user', content: 'hi' }])).rejects.toMatchObject({ code: 'invalid_input' });
  await expect(invocation.input([calling('a')])).rejects.toThrow('tool call with no result');
  await invocation.end();
});
