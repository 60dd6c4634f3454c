import { fileURLToPath } from 'node:url';
import { BeforeModelCallEvent, BeforeToolCallEvent, ModelTextEvent, textOf } from 'hookbus';
import { Agent, tool } from 'hookbus/agent';
import { Redactor } from 'hookbus/guards';
import { OpenAICompatibleModel } from 'hookbus/models';
import { freePort } from 'hookbus/testing';
import { beforeAll, expect } from 'vitest';
import { z } from 'zod';
import { provider } from '../bus/support/agents.js';
import { test } from '../bus/support/rig.js';
import { stored } from '../bus/support/sessions.js';
import { assistant, png, user } from '../models/support.js';
import { startNode, startProcess } from '../support/processes.js';

/** A real model on llama.cpp's server. docs/guides/models.md says how to get both. */

const MODEL = 'smollm2';
let baseURL: string;

beforeAll(async () => {
  const file = process.env.HOOKBUS_TEST_GGUF;
  if (!file) throw new Error("Set HOOKBUS_TEST_GGUF to the model's file. test/real-model/fetch-model.py makes it.");
  const port = await freePort();
  const template = fileURLToPath(new URL('tools.jinja', import.meta.url));
  const server = startProcess('llama-server', [
    '--model',
    file,
    '--chat-template-file',
    template,
    '--ctx-size',
    '1024',
    '--parallel',
    '1',
    '--threads',
    '1',
    '--host',
    '127.0.0.1',
    '--port',
    String(port),
    '--offline',
    '--no-webui',
  ]);
  await server.waitFor(/server is listening/);
  baseURL = `http://127.0.0.1:${port}/v1`;
  return () => server.stop();
});

const modelWith = (options = {}) =>
  new OpenAICompatibleModel({ modelId: MODEL, baseURL, temperature: 0, maxTokens: 24, ...options });

async function streamed(agent: Agent, prompt: string) {
  const events = [];
  for await (const event of agent.stream(prompt)) events.push(event);
  return { pieces: events.filter(({ type }) => type === 'text').map(({ text }) => text), ...events.at(-1).result };
}

test('a stored conversation streams through a remote redactor and a remote guard', async ({ rig, annotate }) => {
  const sent = [];
  await rig.serve(new Redactor());
  await rig.serve(
    provider('censor', (registry) => {
      registry.addGuard(BeforeModelCallEvent, ({ messages }) => void sent.push(messages.map(textOf).join()));
      const judge = (event) => void (event.cancel = event.text.includes('Berlin') && 'Not that city.');
      registry.addGuard(ModelTextEvent, judge, { split: 'any' });
    }),
  );
  const bus = await rig.bus();
  const say = (prompt) => streamed(new Agent({ model: modelWith(), bus, ...stored(bus, 's') }), prompt);

  const first = await say('I am ann@example.com. What is the capital of France?');
  await annotate(first.text);
  expect(first.text).toContain('Paris');
  expect(first.pieces.join('')).toBe(first.text);
  expect(sent).toEqual(['I am [EMAIL]. What is the capital of France?']);

  const second = await say('What is the capital of Italy?');
  await annotate(second.text);
  expect(second.text).toContain('Rome');
  expect(second.usage.cacheReadInputTokens).toBeGreaterThan(0);

  const third = await say('What is the capital of Germany?');
  expect(third).toMatchObject({ stopReason: 'cancelled', text: 'Not that city.' });
  expect(third.pieces.join('')).not.toContain('Berlin');
});

test('the pieces of a reply come one by one', async () => {
  const { pieces, text, usage } = await streamed(new Agent({ model: modelWith() }), 'What is the capital of France?');
  expect([pieces.length > 3, pieces.join(''), usage.outputTokens > 3]).toEqual([true, text, true]);
});

test('a tool call waits for approval, runs, and its result goes back to the model', async ({ annotate }) => {
  const cities = [];
  const weather = tool({
    name: 'get_weather',
    description: 'Gets the weather in a city',
    inputSchema: z.object({ city: z.string() }),
    run: ({ city }) => (cities.push(city), 'Snowy'),
  });
  const asker = provider('asker', (registry) => {
    registry.addGuard(BeforeToolCallEvent, (event) => void event.interrupt({ name: 'sure' }));
  });
  // With fewer examples than two, this model makes up the weather.
  const messages = ['Oslo', 'Lima'].flatMap((city) => [
    user(`What is the weather in ${city}?`),
    assistant({ toolUse: { toolUseId: city, name: 'get_weather', input: { city } } }),
    user({ toolResult: { toolUseId: city, content: [{ text: 'Sunny' }] } }),
    assistant(`It is sunny in ${city}.`),
  ]);
  const model = modelWith({ maxTokens: 40 });
  const agent = new Agent({ model, messages, tools: [weather], hooks: [asker] });

  const paused = await agent.invoke('What is the weather in Paris?');
  await annotate(JSON.stringify(paused.message));
  expect([paused.stopReason, cities]).toEqual(['interrupt', []]);
  const { text } = await agent.resume({ [paused.interrupts[0].id]: true });
  expect(cities).toEqual(['Paris']);
  await annotate(text);
  expect(text).toMatch(/snow/i);
});

test('an image, a PDF and a prompt past the context block nothing', async () => {
  const pdf = { document: { name: 'a', format: 'pdf', source: { bytes: new Uint8Array([1]) } } };
  const agent = new Agent({
    model: modelWith(),
    messages: [user('See', png()), assistant('Ok'), user('See', pdf), assistant('Ok')],
  });
  expect((await agent.invoke('What is the capital of France?')).text).toContain('Paris');
  expect(agent.messages[0].content).toContainEqual(png());
  // The server refused both, or they would not have been taken out.
  expect(Object.values(agent.conversationState['history-repair'].cuts)).toEqual([['attachments'], ['attachments']]);
  await expect(agent.invoke('word '.repeat(2000))).rejects.toMatchObject({ code: 'context_overflow' });
  expect((await agent.invoke('What is the capital of Italy?')).text).toContain('Rome');
});

test('the demo runs', async ({ onTestFinished, annotate }) => {
  const args = ['services/demo/dist/main.js', '--model', `openai:${MODEL}?temperature=0&maxTokens=48`];
  const demo = startNode(args, { env: { OPENAI_BASE_URL: baseURL, FORCE_COLOR: undefined } });
  onTestFinished(async () => void (await demo.stop('SIGTERM')));
  const { code, stdout, stderr } = await demo.exited;
  await annotate(/The reply, as it streams[^]*?(?=After hooks)/.exec(stdout)?.[0] ?? stdout);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/Model saw +My SSN is \[SSN\]\./);
  expect(stdout).toMatch(/Answer +\S/);
  expect(stdout).toContain(`chat ${MODEL}`);
});
