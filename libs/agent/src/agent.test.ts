import { getEventListeners } from 'node:events';
import {
  AfterInvocationEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  textOf,
} from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { Agent } from './agent.js';
import { tool } from './tool.js';

const toolOf = (name, run) => tool({ name, description: name, inputSchema: z.object({}), run });
const calls = (...names) => ({ toolUses: names.map((name) => ({ name })) });
const agentOf = (turns, options) => new Agent({ model: new ScriptedModel(turns), ...options });
const resultsOf = ({ content }) => content.map(({ toolResult }) => textOf(toolResult));

function latch() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

test('carries the conversation on, and sums the usage of each invocation alone', async () => {
  const reply = (content) => ({
    message: { role: 'assistant', content },
    stopReason: 'end_turn',
    usage: { inputTokens: 5, outputTokens: 1 },
  });
  const generate = vi.fn(async () => reply([{ text: 'done' }]));
  generate.mockResolvedValueOnce(reply([{ toolUse: { toolUseId: '1', name: 'it', input: {} } }]));
  const agent = new Agent({ model: { modelId: 'm', provider: 'p', generate }, tools: [toolOf('it', () => 'ok')] });
  expect((await agent.invoke('one')).usage).toEqual({ inputTokens: 10, outputTokens: 2 });
  expect((await agent.invoke('two')).usage).toEqual({ inputTokens: 5, outputTokens: 1 });
  expect(generate.mock.calls.map(([{ messages }]) => messages.length)).toEqual([1, 3, 5]);
});

test('refuses a reply that would break the conversation', async () => {
  const generate = async () => ({ message: { role: 'user', content: [] }, stopReason: 'end_turn' });
  const agent = new Agent({ model: { modelId: 'm', provider: 'p', generate } });
  await expect(agent.invoke('hi')).rejects.toThrow(/reply can't be used/);
  expect(agent.messages).toHaveLength(1);
});

test('does not run the calls in a reply that was cut off', async () => {
  const run = vi.fn();
  const agent = agentOf([{ ...calls('it'), stopReason: 'max_tokens' }], { tools: [toolOf('it', run)] });
  expect((await agent.invoke('hi')).stopReason).toBe('max_tokens');
  expect(resultsOf(agent.messages[2])).toEqual([expect.stringContaining('not run')]);
  expect(run).not.toHaveBeenCalled();
});

test('closes a call that a restored conversation left open, without running it', async () => {
  const run = vi.fn();
  const open = { role: 'assistant', content: [{ toolUse: { toolUseId: '1', name: 'it', input: {} } }] };
  const agent = agentOf(['done'], {
    tools: [toolOf('it', run)],
    messages: [{ role: 'user', content: [{ text: 'hi' }] }, open],
  });
  await agent.invoke('again');
  expect(resultsOf(agent.messages[2])).toEqual([expect.stringContaining('unknown')]);
  expect(run).not.toHaveBeenCalled();
});

test('refuses a second invocation before it writes anything', async () => {
  const { open, opened } = latch();
  const agent = agentOf([() => opened]);
  const first = agent.invoke('one');
  await expect(agent.invoke('two')).rejects.toMatchObject({ code: 'busy' });
  await expect(agent.stream('three').next()).rejects.toMatchObject({ code: 'busy' });
  open('done');
  await first;
  expect(agent.messages.map(textOf)).toEqual(['one', 'done']);
});

test('gives up at maxTurns, and leaves a conversation that works', async () => {
  const run = vi.fn();
  const agent = agentOf([calls('it'), calls('it'), 'done'], { tools: [toolOf('it', run)], maxTurns: 2 });
  await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'max_turns' });
  expect(run).toHaveBeenCalledTimes(2);
  expect((await agent.invoke('go on')).text).toBe('done');
});

test('runs the tools of a batch at once, only when all are judged, and keeps their results in order', async () => {
  const { open, opened } = latch();
  const log = [];
  const tools = [
    toolOf('slow', () => log.push('ran') && opened),
    toolOf('quick', () => {
      setImmediate(() => open('slow'));
      return 'quick';
    }),
  ];
  const agent = agentOf([calls('slow', 'quick'), 'done'], { tools });
  agent.hooks.addGuard(BeforeToolCallEvent, () => new Promise(setImmediate).then(() => void log.push('judged')), {
    tools: ['quick'],
  });
  await agent.invoke('hi');
  expect(log).toEqual(['judged', 'ran']);
  expect(resultsOf(agent.messages[2])).toEqual(['slow', 'quick']);
});

test('a signal that is aborted already starts nothing', async () => {
  const agent = agentOf([]);
  const hook = vi.fn();
  agent.hooks.addCallback(BeforeInvocationEvent, hook);
  await expect(agent.invoke('hi', { signal: AbortSignal.abort('stop') })).rejects.toBe('stop');
  expect(hook).not.toHaveBeenCalled();
});

test('an abort ends a model call that ignores it, and After hooks can tell by the code', async () => {
  const controller = new AbortController();
  const generate = () => new Promise(() => controller.abort(new Error('stop')));
  const agent = new Agent({ model: { modelId: 'm', provider: 'p', generate } });
  const errors = [];
  agent.hooks.addCallback(AfterInvocationEvent, (event) => errors.push(event.error));
  await expect(agent.invoke('hi', { signal: controller.signal })).rejects.toThrow('stop');
  expect(errors).toEqual([{ name: 'Error', message: 'stop', code: 'aborted' }]);
});

test("leaves no listener on the caller's signal", async () => {
  const { signal } = new AbortController();
  await agentOf(['done']).invoke('hi', { signal });
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

test('streams text before the model has finished, and ends with the result', async () => {
  const { open, opened } = latch();
  const scripted = new ScriptedModel([{ text: 'Looking', ...calls('it') }, 'done']);
  const generate = (request, options) => scripted.generate(request, options).then((reply) => opened.then(() => reply));
  const agent = new Agent({ model: { modelId: 'm', provider: 'p', generate }, tools: [toolOf('it', () => 'ok')] });
  const events = [];
  for await (const event of agent.stream('hi')) open(events.push(event));
  expect(events).toMatchObject([
    { type: 'text', text: 'Looking' },
    { type: 'toolUse', toolUse: { name: 'it' } },
    { type: 'toolResult', toolResult: { content: [{ text: 'ok' }] } },
    { type: 'text', text: 'done' },
    { type: 'result', result: { text: 'done' } },
  ]);
});

test("leaving a stream aborts the tool's signal, and the next invocation works", async () => {
  const { open, opened } = latch();
  const agent = agentOf([calls('it'), 'done'], {
    tools: [toolOf('it', (_input, { signal }) => new Promise(() => open(signal)))],
  });
  const stream = agent.stream('hi');
  await stream.next();
  const signal = await opened;
  await stream.return();
  expect(signal.aborted).toBe(true);
  expect((await agent.invoke('again')).text).toBe('done');
});

test('a stream that nobody reads on still reaches its end', async () => {
  const { open, opened } = latch();
  const agent = agentOf(['word '.repeat(100)]);
  agent.hooks.addCallback(AfterInvocationEvent, (event) => open(event.outcome));
  await agent.stream('hi').next();
  expect(await opened).toBe('ok');
});

test('a pause shows in interrupts, and streamResume goes on from it', async () => {
  const agent = agentOf([calls('it'), 'done'], { tools: [toolOf('it', () => 'ok')] });
  agent.hooks.addGuard(BeforeToolCallEvent, (event) => void event.interrupt({ name: 'approve' }));
  const { interrupts } = await agent.invoke('hi');
  expect(agent.interrupts).toEqual(interrupts);
  const types = [];
  for await (const { type } of agent.streamResume({ [interrupts[0].id]: true })) types.push(type);
  expect([types, agent.interrupts]).toEqual([['toolUse', 'toolResult', 'text', 'result'], []]);
});

test('a fork has the hooks and the starting messages, and goes its own way', async () => {
  const agent = agentOf(['a', 'b', 'c'], {
    messages: [{ role: 'user', content: [{ text: 'start' }] }],
    sessionId: 'parent',
  });
  const sessions = [];
  agent.hooks.addCallback(BeforeInvocationEvent, ({ context }) => sessions.push(context.sessionId));
  await agent.invoke('one');
  const fork = agent.fork({ sessionId: 'child' });
  await fork.invoke('two');
  fork.hooks.addGuard(BeforeInvocationEvent, (event) => (event.cancel = true));
  expect((await agent.invoke('three')).text).toBe('c');
  expect(fork.messages.map(textOf)).toEqual(['start', 'two', 'b']);
  expect(sessions).toEqual(['parent', 'child', 'parent']);
  expect(agent.fork().sessionId).not.toBe('parent');
});

test('a model that edits its request changes nothing in the conversation', async () => {
  const editing = ({ messages }) => {
    messages[0].content.push({ text: ' and more' });
    return 'done';
  };
  const agent = agentOf([editing]);
  await agent.invoke('hi');
  expect(agent.messages.map(textOf)).toEqual(['hi', 'done']);
});

test('large documents leave the window before they make a model call too large for its hooks', async () => {
  const agent = agentOf(['one', 'two']);
  agent.hooks.addGuard(BeforeModelCallEvent, () => {});
  const document = { name: 'report', source: { bytes: new Uint8Array(17 * 2 ** 20) } };
  await agent.invoke([{ document }]);
  expect((await agent.invoke([{ document }])).text).toBe('two');
  expect(agent.messages).toHaveLength(2);
});
