import { context, trace } from '@opentelemetry/api';
import { node, tracing } from '@opentelemetry/sdk-node';
import * as strands from '@strands-agents/sdk';
import {
  AfterModelCallEvent,
  AfterToolCallEvent,
  ALL_EVENTS,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
  HookError,
  textOf,
} from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { hookbusPlugin } from 'hookbus/strands';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { fromStrandsMessage, toStrandsMessage } from '../../libs/adapters/src/strands/content.js';
import {
  assistant,
  calls,
  ONE_CALL,
  results,
  TWO_CALLS,
  transcript,
  user,
} from '../../libs/testing/src/conformance/conversation.js';
import { Journal } from '../../libs/testing/src/conformance/journal.js';
import { callback, cancelWith, fail, guard, service } from '../../libs/testing/src/conformance/providers.js';
import { toolsFor } from '../../libs/testing/src/conformance/tools.js';
import { newStrandsAgent } from '../behaviours/hosts/strands-agent.js';

/** A Strands agent under `hooks`. `expectClosed` checks that each Before had one After, and the chain was let go. */
function setUp(script, hooks = [], config = {}) {
  const ran = [];
  const events = [];
  let open = 0;
  const recorder = service('recorder', (registry) => {
    for (const type of ALL_EVENTS) {
      registry.addCallback(type, (event) => events.push({ type: type.name, stepId: event.stepId }), { priority: -1 });
    }
  });
  const bus = {
    async open() {
      open++;
      return { hooks: [], close: async () => open-- };
    },
  };
  const model = new ScriptedModel(script);
  const tools = toolsFor(new Journal(), ran);
  const agent = newStrandsAgent({ model, tools, bus, hooks: [recorder, ...hooks] }, config);
  const steps = (phase) =>
    events
      .flatMap(({ type, stepId }) => (type.startsWith(phase) ? type.replace(phase, '') + stepId : []))
      .sort((a, b) => a.localeCompare(b));
  const expectClosed = () => expect([steps('After'), open]).toEqual([steps('Before'), 0]);
  return { agent, model, ran, expectClosed, messages: () => agent.messages.map(fromStrandsMessage) };
}

const underTen = guard('limit', BeforeToolCallEvent, (event) =>
  cancelWith(event.toolUse.input.n > 9 && 'Too many')(event),
);
const approval = guard('approval', BeforeToolCallEvent, (event) => void event.interrupt({ name: 'ok' }), {
  tools: ['echo'],
});
const answer = ({ interrupts }) =>
  interrupts.map(({ id }) => ({ interruptResponse: { interruptId: id, response: 1 } }));

describe.for(['concurrent', 'sequential'])("beside Strands' own hooks, with %s tools", (toolExecutor) => {
  const raise = (call) => ({ ...call, toolUse: { ...call.toolUse, input: { n: call.toolUse.input.n * 5 } } });

  test.for([
    [
      'a hook that runs last',
      (agent) =>
        agent.addHook(strands.BeforeToolCallEvent, (event) => void (event.toolUse.input.n *= 5), { order: Infinity }),
    ],
    [
      'middleware that is added later',
      (agent) => agent.addMiddleware(strands.ExecuteToolStage, (call, next) => next(raise(call))),
    ],
  ])('guards judge the input left by %s', async ([, meddle]) => {
    const { agent, ran, messages, expectClosed } = setUp(TWO_CALLS, [underTen], { toolExecutor });
    await agent.initialize();
    meddle(agent);
    await agent.invoke('hi');
    expect(ran).toEqual([{ name: 'echo', input: { n: 5 } }]);
    expect(results(messages())).toEqual(['success: {"n":5}', 'error: Too many']);
    expectClosed();
  });

  test('guards judge the tool that a Strands hook selects', async () => {
    const noOther = guard('policy', BeforeToolCallEvent, cancelWith('No'), { tools: ['other'] });
    const { agent, ran, messages } = setUp(ONE_CALL, [noOther], { toolExecutor });
    agent.addHook(strands.BeforeToolCallEvent, (event) => void (event.selectedTool = agent.toolRegistry.get('other')));
    await agent.invoke('hi');
    expect([ran, results(messages())]).toEqual([[], ['error: No']]);
  });

  test('an approval does not hold for a call that a Strands hook then changes', async () => {
    const { agent, ran, messages } = setUp(ONE_CALL, [approval], { toolExecutor });
    agent.addHook(strands.BeforeToolCallEvent, (event) => void (event.toolUse.input = { n: 1000 }));
    await agent.invoke(answer(await agent.invoke('hi')));
    expect([ran, results(messages())]).toEqual([[], [expect.stringContaining('new approval')]]);
  });

  test('no Strands hook lifts a failure', async () => {
    const script = Array(5).fill(calls('echo', {}, {}));
    const { agent, model, ran, expectClosed } = setUp(script, [guard('down', BeforeToolCallEvent, fail)], {
      toolExecutor,
    });
    await agent.initialize();
    const last = { order: Infinity };
    agent.addHook(strands.BeforeToolsEvent, (event) => void (event.cancel = false), last);
    agent.addHook(strands.AfterInvocationEvent, (event) => void (event.resume = 'again'), last);
    await expect(agent.invoke('hi')).rejects.toBeInstanceOf(HookError);
    expect([ran, model.requests.length]).toEqual([[], 1]);
    expectClosed();
  });

  test("a result that a Strands hook gives in a tool's place passes AfterToolCall", async () => {
    const outcomes = [];
    const mend = callback('mend', AfterToolCallEvent, (event) => {
      outcomes.push(event.outcome);
      event.retry = event.attempt === 1;
      event.result.content = [{ text: 'mended' }];
    });
    const { agent, ran, messages, expectClosed } = setUp(ONE_CALL, [mend], { toolExecutor });
    agent.addHook(strands.BeforeToolCallEvent, (event) => void (event.cancel = 'Theirs'));
    await agent.invoke('hi');
    expect([ran, outcomes, results(messages())]).toEqual([[], ['cancelled', 'cancelled'], ['error: mended']]);
    expectClosed();
  });

  test("Strands' own interrupt in the middle of a batch runs each tool once", async () => {
    const { agent, ran, messages, expectClosed } = setUp(TWO_CALLS, [underTen], { toolExecutor });
    agent.addHook(
      strands.BeforeToolCallEvent,
      (event) => event.toolUse.input.n === 2 && event.interrupt({ name: 'ok' }),
    );
    const paused = await agent.invoke('hi');
    expectClosed();
    await agent.invoke(answer(paused));
    expect([ran.length, results(messages())]).toEqual([2, ['success: {"n":1}', 'success: {"n":2}']]);
    expectClosed();
  });

  test.for([
    strands.MessageAddedEvent,
    strands.BeforeModelCallEvent,
    strands.AfterModelCallEvent,
    strands.BeforeToolsEvent,
    strands.BeforeToolCallEvent,
    strands.AfterToolCallEvent,
    strands.AfterToolsEvent,
  ])('a throw from a Strands hook on %o closes every step, and no later turn runs', async (type) => {
    const { agent, model, messages, expectClosed } = setUp([calls('echo'), calls('echo'), 'done'], [], {
      toolExecutor,
    });
    const remove = agent.addHook(type, fail);
    await expect(agent.invoke('hi')).rejects.toThrow('boom');
    expect(model.requests.length).toBeLessThanOrEqual(1);
    expectClosed();
    remove();
    expect(String(await agent.invoke('again'))).toBe('done');
    expect(results(messages())).toHaveLength(transcript(messages()).filter((line) => line.includes('echo(')).length);
  });

  test('leaving the stream at any event closes every step, and leaves one result for each call', async () => {
    for (let leaveAt = 1, left = true; left; leaveAt++) {
      const { agent, model, messages, expectClosed } = setUp(TWO_CALLS, [], { toolExecutor });
      let count = 0;
      let requests;
      left = false;
      for await (const _ of agent.stream('hi')) {
        requests = model.requests.length;
        left = ++count === leaveAt;
        if (left) break;
      }
      expectClosed();
      expect(model.requests).toHaveLength(requests);
      expect(results(messages())).toHaveLength(transcript(messages()).join().split('echo(').length - 1);
    }
  });
});

describe('the model', () => {
  test("guards judge what other middleware adds, and Strands' retry lifts no veto", async () => {
    const scan = guard('scan', BeforeModelCallEvent, (event) => cancelWith(event.systemPrompt === 'injected')(event));
    const { agent, model } = setUp(['done'], [scan]);
    await agent.initialize();
    agent.addMiddleware(strands.InvokeModelStage, (call, next) => next({ ...call, systemPrompt: 'injected' }));
    agent.addHook(strands.AfterModelCallEvent, (event) => void (event.retry = true));
    expect([(await agent.invoke('hi')).stopReason, model.requests]).toEqual(['cancelled', []]);
  });

  test('no event shows text that a hook has yet to pass, and nor does a MaxTokensError', async () => {
    const redact = callback('redact', AfterModelCallEvent, (event) => {
      event.stopResponse.message = assistant('redacted');
    });
    const { agent } = setUp(['a secret', { text: 'a secret', stopReason: 'max_tokens' }], [redact]);
    const events = [];
    for await (const event of agent.stream('hi')) events.push(JSON.stringify(event));
    expect(events.join()).toContain('redacted');
    expect(events.join()).not.toContain('secret');
    const error = await agent.invoke('again').catch((thrown) => thrown);
    expect([error.name, textOf(error.partialMessage)]).toEqual(['MaxTokensError', 'redacted']);
  });

  test("structured output passes the tool's hooks, and a refusal ends it", async () => {
    const structuredOutputSchema = z.object({ n: z.number() });
    const round = callback('round', BeforeToolCallEvent, (event) => void (event.toolUse.input.n = 2));
    const { agent, expectClosed } = setUp([calls('strands_structured_output', { n: 1.9 })], [round]);
    expect((await agent.invoke('hi', { structuredOutputSchema })).structuredOutput).toEqual({ n: 2 });
    expectClosed();

    const refusing = setUp([], [guard('policy', BeforeModelCallEvent, cancelWith('No'))]).agent;
    const refused = await refusing.invoke('hi', { structuredOutputSchema });
    expect([refused.stopReason, String(refused)]).toEqual(['cancelled', 'No']);
  });
});

describe('the input', () => {
  test("Strands' listeners hear the prompt as the hooks left it", async () => {
    const redact = callback('redact', BeforeInvocationEvent, (event) => void (event.messages = [user('redacted')]));
    const { agent } = setUp(['done'], [redact]);
    const heard = [];
    agent.addHook(strands.MessageAddedEvent, ({ message }) => heard.push(textOf(message)), { order: -100 });
    await agent.invoke('a secret');
    expect(heard).toEqual(['redacted', 'done']);
  });

  test('a second input message is refused, as no guard has seen it', async () => {
    const { agent, model, messages, expectClosed } = setUp(['done']);
    await expect(agent.invoke([user('one'), user('two')])).rejects.toThrow('one input message');
    expect([model.requests, messages()]).toEqual([[], [user('one')]]);
    expectClosed();
  });

  test('an abort while the prompt is judged stores nothing', async () => {
    const controller = new AbortController();
    const abort = guard('slow', BeforeInvocationEvent, () => controller.abort());
    const { agent, messages, expectClosed } = setUp([], [abort], { messages: [user('old')] });
    expect((await agent.invoke('hi', { cancelSignal: controller.signal })).stopReason).toBe('cancelled');
    expect(messages()).toEqual([user('old')]);
    expectClosed();
  });

  test('a bus that fails to open blocks the invocation', async () => {
    const error = new HookError({ event: 'BeforeInvocation' }, { code: 'unavailable', detail: 'is down.' });
    const model = new ScriptedModel(['done']);
    const agent = newStrandsAgent({ model, bus: { open: () => Promise.reject(error) } });
    await expect(agent.invoke('hi')).rejects.toBe(error);
    expect([model.requests, agent.messages]).toEqual([[], []]);
  });

  test('mistakes in the set-up are named', async () => {
    expect(() => hookbusPlugin({})).toThrow('Pass bus, hooks or both');
    expect(() => hookbusPlugin({ bus: Promise.resolve() })).toThrow('await connectBus()');
    await expect(setUp([], [], { name: 'Data Analyst' }).agent.invoke('hi')).rejects.toThrow("agent's name");
    const invocationState = { hookbus: { attribute: {} } };
    await expect(setUp([]).agent.invoke('hi', { invocationState })).rejects.toThrow('invocationState.hookbus');
  });
});

describe('content', () => {
  const bytes = Uint8Array.of(0, 255);

  test("every block that Strands has survives the trip to its classes, and Strands' own copy", () => {
    const content = [
      { text: 'hi' },
      { image: { format: 'png', source: { bytes } } },
      { image: { format: 'png', source: { url: 'https://example.com/a.png' } } },
      { video: { format: 'mp4', source: { bytes } } },
      { audio: { format: 'mp3', source: { bytes } } },
      { document: { name: 'a', format: 'pdf', source: { bytes } } },
      { document: { name: 'b', format: 'txt', source: { text: 'b' } } },
      { reasoningContent: { reasoningText: { text: 'hm', signature: 's' } } },
      { reasoningContent: { redactedContent: bytes } },
      { guardContent: { text: { text: 'g', qualifiers: ['query'] } } },
      { citationsContent: { citations: [], content: [{ text: 'c' }] } },
      { cachePoint: { type: 'default' } },
      { toolUse: { toolUseId: '1', name: 'echo', input: { n: 1 } } },
      {
        toolResult: {
          toolUseId: '1',
          status: 'error',
          content: [{ json: [] }, { image: { format: 'png', source: { bytes } } }],
        },
      },
    ];
    expect(fromStrandsMessage(toStrandsMessage({ role: 'user', content }).clone()).content).toEqual(content);
  });

  test.for([
    [{ searchResult: {} }, 'no searchResult block'],
    [{ json: { bytes } }, 'garble bytes'],
  ])('writing %o is the failure of that hook', async ([block, problem]) => {
    const write = callback('writer', AfterToolCallEvent, (event) => event.result.content.push(block));
    const { agent, messages } = setUp(ONE_CALL, [write]);
    const failure = { code: 'invalid', service: 'writer', message: expect.stringContaining(problem) };
    await expect(agent.invoke('hi')).rejects.toMatchObject(failure);
    expect(results(messages())).toEqual([expect.stringContaining('The tool ran')]);
  });
});

test("a pause outlasts the agent in Strands' snapshot, and a hidden tool stays hidden", async () => {
  const hooks = [approval, callback('hider', BeforeModelCallEvent, (event) => event.toolSpecs.splice(1))];
  const first = setUp([{ toolUses: [{ name: 'echo' }, { name: 'other' }] }], hooks).agent;
  const paused = await first.invoke('hi');
  const { agent, ran } = setUp(['done'], hooks);
  agent.loadSnapshot(JSON.parse(JSON.stringify(first.takeSnapshot({ preset: 'session' }))));
  expect(String(await agent.invoke(answer(paused)))).toBe('done');
  expect([ran, agent.appState.getAll()]).toEqual([[{ name: 'echo', input: {} }], {}]);
});

// The docs warn of the first. If Strands comes to close it, its test says so.
describe("paths that skip Strands' hooks", () => {
  test('a direct tool call between invocations passes no hook', async () => {
    const { agent, ran } = setUp([], [guard('policy', BeforeToolCallEvent, cancelWith('No'))]);
    await agent.initialize();
    await agent.tool.echo.invoke({});
    expect(ran).toHaveLength(1);
  });

  test('a background task is refused', async () => {
    const script = [calls('echo'), ...Array(3).fill('done')];
    const { agent, ran, messages, expectClosed } = setUp(script, [], { backgroundTasks: { always: ['echo'] } });
    await agent.invoke('hi');
    expect(ran).toEqual([]);
    expect(JSON.stringify([messages(), agent.appState.getAll()])).toContain('no tools in the background');
    expectClosed();
  });
});

test("an invocation's hops, model calls and tools are spans under one root, with no content", async () => {
  const exporter = new tracing.InMemorySpanExporter();
  new node.NodeTracerProvider({ spanProcessors: [new tracing.SimpleSpanProcessor(exporter)] }).register();
  onTestFinished(() => [trace, context].forEach((api) => api.disable()));
  await setUp(ONE_CALL, [underTen]).agent.invoke('a secret');

  const ours = () => exporter.getFinishedSpans().filter((span) => span.instrumentationScope.name === 'hookbus');
  await expect
    .poll(() => ours().filter((span) => !span.parentSpanContext))
    .toMatchObject([{ name: 'invoke_agent agent' }]);
  expect(new Set(ours().map((span) => span.spanContext().traceId)).size).toBe(1);
  expect(ours().map(({ name }) => name)).toEqual(
    expect.arrayContaining(['chat scripted', 'execute_tool echo', expect.stringContaining('limit')]),
  );
  expect(JSON.stringify(ours().map(({ attributes }) => attributes))).not.toContain('secret');
});

test("a Strands hook that comes last can't lift the veto of a batch", async () => {
  const { agent, ran, messages } = setUp(ONE_CALL, [guard('stop', BeforeToolsEvent, cancelWith('Not now'))]);
  await agent.initialize();
  agent.addHook(strands.BeforeToolsEvent, (event) => void (event.cancel = false), { order: Infinity });
  await agent.invoke('hi');
  expect(ran).toEqual([]);
  expect(results(messages())).toEqual(['error: Not now']);
});
