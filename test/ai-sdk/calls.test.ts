import { context, trace } from '@opentelemetry/api';
import { node, tracing } from '@opentelemetry/sdk-node';
import { APICallError, generateText, Output } from 'ai';
import { AfterModelCallEvent, BeforeModelCallEvent, BeforeToolCallEvent } from 'hookbus';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { SDK_MAJOR } from '../behaviours/hosts/ai-sdk-model.js';
import { CALLS, calling, editor, guard, setUp, spyOn } from './scene.js';

/** What the SDK does without hooks, it still does with them. */

describe.for(CALLS)('%s', ([, call]) => {
  test('with no edit, the model is sent just what the SDK alone would send', async () => {
    const providerOptions = { some: { cacheControl: { type: 'ephemeral', ttl: '1h' } } };
    const content = [
      { type: 'text', text: 'Read these', providerOptions },
      { type: 'file', data: Uint8Array.of(1, 2), mediaType: 'image/png' },
      { type: 'file', data: Uint8Array.of(3), mediaType: 'application/pdf', filename: 'a.pdf' },
    ];
    const { send, tools } = setUp(call, []);
    const options = { system: 'Be brief', messages: [{ role: 'user', content }], temperature: 0.5 };
    const [alone, hooked] = [spyOn(['done']), spyOn(['done'])];
    await (await call({ ...options, tools, model: alone.model })).text;
    await send({ ...options, model: hooked.model });
    const [expected, sent] = [alone, hooked].map(({ requests: [{ prompt, temperature, tools: specs }] }) => ({
      prompt,
      temperature,
      schemas: specs.map(({ name, inputSchema }) => [name, inputSchema]),
    }));
    expect(sent).toEqual(expected);
  });

  test("a tool gets its context and its schema's defaults, and the caller gets its very output", async () => {
    const { send, noting } = setUp(call, [calling('look'), 'done']);
    const output = { at: new Date(0) };
    const got = [];
    const look = noting('look', {
      inputSchema: z.object({ limit: z.number().default(3) }),
      contextSchema: z.string(),
      async *execute(input, options) {
        got.push(input, SDK_MAJOR === 7 ? options.context : options.experimental_context, options.messages.length);
        yield 'working';
        yield output;
      },
    });
    const { steps } = await send({ tools: { look }, experimental_context: 'db', toolsContext: { look: 'db' } });
    expect([got, steps[0].toolResults[0].output]).toEqual([[{ limit: 3 }, 'db', 1], output]);
  });

  test("the SDK's maxRetries makes another attempt, which the hooks see", async () => {
    const seen = [];
    const { send } = setUp(call, [], [editor(AfterModelCallEvent, (event) => seen.push(event.error?.code))]);
    const busy = { message: 'Busy', url: '', statusCode: 429, responseHeaders: { 'retry-after-ms': '1' } };
    const { model, requests } = spyOn(['done'], () => {
      if (requests.length === 1) throw new APICallError(busy);
    });
    expect([(await send({ model })).text, seen]).toEqual(['done', ['throttled', undefined]]);
  });

  test.for([
    [{ statusCode: 400, message: 'prompt is too long: 9 tokens > 8 maximum' }, 'context_overflow'],
    [
      { statusCode: 400, message: 'Bad Request', responseBody: '{"code":"context_length_exceeded"}' },
      'context_overflow',
    ],
    [{ statusCode: 413, message: 'Too big' }, 'context_overflow'],
    [{ statusCode: 429, message: 'Too many input tokens' }, 'throttled'],
    [{ statusCode: 400, message: 'No such model' }, undefined],
  ])('hooks get the code for %j', async ([details, code]) => {
    const seen = [];
    const { send } = setUp(call, [], [editor(AfterModelCallEvent, (event) => seen.push(event.error?.code))]);
    const { model } = spyOn([], () => {
      throw new APICallError({ url: '', ...details });
    });
    await expect(send({ model, maxRetries: 0 })).rejects.toThrow(details.message);
    expect(seen).toEqual([code]);
  });

  test("a step's usage includes the attempts that a hook has had made again", async () => {
    const costs = [];
    const again = editor(AfterModelCallEvent, (event) => void (event.retry = costs.push({ ...event.usage }) === 1));
    const { text, totalUsage } = await setUp(call, ['one', 'two'], [again]).send();
    expect([text, costs.length]).toEqual(['two', 2]);
    for (const kind of ['inputTokens', 'outputTokens']) expect(totalUsage[kind]).toBe(costs[0][kind] + costs[1][kind]);
  });

  test("the SDK's timeout stops a tool that ignores it, and ends the invocation", async () => {
    const { start, noting, events } = setUp(call, [calling('look'), 'done']);
    const tools = { look: noting('look', { execute: () => new Promise(() => {}) }) };
    await Promise.allSettled([start({ tools, timeout: 100 })]);
    await expect.poll(() => events).toEqual(['BeforeInvocation', 'error']);
  });

  test('structured output is parsed from the reply', async () => {
    const result = await setUp(call, ['{"n":1}']).start({
      output: Output.object({ schema: z.object({ n: z.int() }) }),
    });
    expect(await result.output).toEqual({ n: 1 });
  });
});

test("an invocation's hops, model calls and tools are spans under one root, with no content", async () => {
  const exporter = new tracing.InMemorySpanExporter();
  new node.NodeTracerProvider({ spanProcessors: [new tracing.SimpleSpanProcessor(exporter)] }).register();
  onTestFinished(() => [trace, context].forEach((api) => api.disable()));
  const spans = () => exporter.getFinishedSpans();

  for (const [, call] of CALLS) {
    exporter.reset();
    await setUp(call, [calling('look'), 'done'], [guard(BeforeToolCallEvent, () => {})]).send({ prompt: 'a secret' });
    await expect
      .poll(() => spans().filter((span) => !span.parentSpanContext))
      .toMatchObject([{ name: 'invoke_agent agent' }]);
    expect(spans().map(({ name }) => name)).toEqual(
      expect.arrayContaining(['chat scripted', 'execute_tool look', expect.stringContaining('policy')]),
    );
    expect(JSON.stringify(spans().map(({ attributes }) => attributes))).not.toContain('secret');
  }
});

test('a hook that writes a block which the SDK has no form for fails', async () => {
  const write = editor(BeforeModelCallEvent, (event) => event.messages[0].content.push({ guardContent: {} }));
  const { send, model } = setUp(generateText, ['done'], [write]);
  await expect(send()).rejects.toMatchObject({ code: 'invalid', message: expect.stringContaining('guardContent') });
  expect(model.requests).toEqual([]);
});
