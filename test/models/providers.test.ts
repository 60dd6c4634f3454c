import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http2';
import { AfterModelCallEvent, BeforeModelCallEvent } from 'hookbus';
import { Agent, SlidingWindowConversationManager, SummarizingConversationManager } from 'hookbus/agent';
import { Redactor } from 'hookbus/guards';
import { fromPlainJson } from 'hookbus/internal/values';
import { BedrockModel, modelFromSpec } from 'hookbus/models';
import { afterEach, describe, vi } from 'vitest';
import { provider } from '../bus/support/agents.js';
import { test } from '../bus/support/rig.js';
import { stored } from '../bus/support/sessions.js';
import { THOUGHT_SIGNATURE } from '../support/chat-fake.js';
import { CLAUDE, LOOK, look, onFake } from './support.js';

afterEach(() => vi.unstubAllEnvs());

const tools = [look('Seen')];
const thinking = (count) => Array.from({ length: count }, (_, turn) => ({ reasoning: `Thought ${turn}`, text: 'Ok' }));
const thoughtsIn = (value) => JSON.stringify(value).match(/Thought \d+/g) ?? [];
const SIGNED_CALL = { tool_calls: [{ extra_content: { google: { thought_signature: THOUGHT_SIGNATURE } } }] };

test.for([
  ['deepseek-v4', { reasoning_content: 'Let me look' }],
  ['qwen3-on-vllm', { reasoning: 'Let me look' }],
  ['gemini-3-pro', SIGNED_CALL],
  ['kimi-k2', { reasoning_content: 'Let me look', tool_calls: [{ id: 'functions.look:0' }] }],
])(
  '%s gets its fields back, through the store, remote edits and trimming',
  async ([modelId, fields], { rig, expect, onTestFinished }) => {
    const replies = ['Hello', { ...LOOK, reasoning: 'Let me look', text: 'One moment' }, 'Done', 'Again'];
    const { fake, model } = await onFake(modelId, replies, onTestFinished);
    const shout = ({ content }) => {
      for (const block of content) if (block.text) block.text = block.text.toUpperCase();
    };
    await rig.serve(
      provider('editor', (registry) => {
        registry.addCallback(BeforeModelCallEvent, ({ messages }) => messages.forEach(shout));
        registry.addCallback(AfterModelCallEvent, ({ stopResponse }) => shout(stopResponse.message));
      }),
    );
    for (const prompt of ['Hi', 'Look', 'More']) {
      const bus = await rig.bus();
      const conversationManager = new SlidingWindowConversationManager({ windowSize: 5 });
      await new Agent({ model, tools, bus, conversationManager, ...stored(bus, 's') }).invoke(prompt);
    }
    expect(fake.refusals).toEqual([]);
    expect(fake.requests.at(-1).messages.slice(0, 2)).toMatchObject([
      { content: 'LOOK' },
      { content: 'ONE MOMENT', ...fields },
    ]);
  },
);

test('opaque fields as 0.3.0 stored them go back to their model, and to no other', async ({
  expect,
  onTestFinished,
}) => {
  const fixture = await readFile(new URL('../formats/format-1/opaque-fields.json', import.meta.url), 'utf8');
  const messages = fromPlainJson(fixture);
  for (const modelId of ['gemini-3-pro', 'gpt-5.6', CLAUDE]) {
    const { fake, model } = await onFake(modelId, ['Fine'], onTestFinished);
    await new Agent({ model, messages }).invoke('More');
    expect(fake.refusals).toEqual([]);
    expect(JSON.stringify(fake.requests).includes(THOUGHT_SIGNATURE)).toBe(modelId === 'gemini-3-pro');
  }
});

test("a server's reasoning is redacted before it is kept or sent back", async ({ expect, onTestFinished }) => {
  const replies = [{ ...LOOK, reasoning: 'Mail ann@example.com' }, 'Done'];
  const { fake, model } = await onFake('qwen3-on-vllm', replies, onTestFinished);
  const agent = new Agent({ model, tools, hooks: [new Redactor()] });
  await agent.invoke('Look');
  expect(fake.requests[1].messages[1].reasoning).toBe('Mail [EMAIL]');
  expect(JSON.stringify(agent.messages)).not.toContain('ann@');
});

describe("Claude's bound reasoning", () => {
  test('is all sent back while nothing before it changes', async ({ expect, onTestFinished }) => {
    const { fake, model } = await onFake(CLAUDE, thinking(3), onTestFinished, { cache: true });
    const agent = new Agent({ model, tools, systemPrompt: 'Be brief' });
    for (const prompt of 'abc') await agent.invoke(prompt);
    expect([fake.refusals, thoughtsIn(fake.requests.at(-1))]).toEqual([[], ['Thought 0', 'Thought 1']]);
  });

  test('is dropped up to an edit of the prompt, and kept from there on', async ({ expect, onTestFinished }) => {
    const { fake, model } = await onFake(CLAUDE, thinking(5), onTestFinished);
    let systemPrompt = 'Be brief';
    const editor = provider('editor', (registry) =>
      registry.addCallback(BeforeModelCallEvent, (event) => void (event.systemPrompt = systemPrompt)),
    );
    const agent = new Agent({ model, hooks: [editor] });
    for (const prompt of 'ab') await agent.invoke(prompt);
    systemPrompt = 'Be kind';
    for (const prompt of 'cde') await agent.invoke(prompt);
    expect(fake.refusals).toEqual([expect.stringContaining('bound to a different conversation')]);
    expect(thoughtsIn(fake.requests.at(-1))).toEqual(['Thought 2', 'Thought 3']);
    expect(thoughtsIn(agent.messages)).toHaveLength(5);
  });

  test('does not stop the summariser', async ({ expect, onTestFinished }) => {
    const { model } = await onFake(CLAUDE, thinking(20), onTestFinished);
    const conversationManager = new SummarizingConversationManager({ maxMessages: 6, keepMessages: 3 });
    const agent = new Agent({ model, tools, conversationManager });
    for (const prompt of 'abcdefgh') expect((await agent.invoke(prompt)).text).toBe('Ok');
    expect(agent.messages[0].content[0].text).toContain('Summary of the conversation');
  });

  test('costs one refusal for each trim, and the default window seldom trims', async ({ expect, onTestFinished }) => {
    const { fake, model } = await onFake(CLAUDE, thinking(38), onTestFinished);
    const agent = new Agent({ model });
    const starts = new Set();
    for (let turn = 0; turn < 38; turn++) {
      await agent.invoke(`Prompt ${turn}`);
      starts.add(fake.requests.at(-1).messages[0].content[0].text);
      expect(agent.messages.length).toBeLessThanOrEqual(40);
    }
    expect([...starts]).toEqual(['Prompt 0', 'Prompt 6', 'Prompt 12', 'Prompt 18']);
    expect(fake.refusals).toHaveLength(3);
  });
});

describe("a spec's parameters", () => {
  test('reach a chat server', async ({ expect, onTestFinished }) => {
    const { fake } = await onFake('gpt-5.6', ['Fine'], onTestFinished);
    vi.stubEnv('OPENAI_BASE_URL', fake.baseURL);
    const spec = 'openai:qwen3:8b?maxTokens=50&reasoning_effort=low&chat_template_kwargs.enable_thinking=false';
    await new Agent({ model: modelFromSpec(`${spec}&__proto__.polluted=1`) }).invoke('Hi');
    expect(fake.requests[0]).toMatchObject({
      model: 'qwen3:8b',
      max_tokens: 50,
      reasoning_effort: 'low',
      chat_template_kwargs: { enable_thinking: false },
    });
    expect({}).not.toHaveProperty('polluted');
  });

  test('reach Bedrock', async ({ expect, onTestFinished }) => {
    const { fake } = await onFake(CLAUDE, ['Fine'], onTestFinished);
    vi.stubEnv('AWS_ENDPOINT_URL_BEDROCK_RUNTIME', fake.url);
    const query = 'cache=true&additionalModelRequestFields.thinking.type=adaptive&guardrailConfig.guardrailVersion=1';
    await new Agent({ model: modelFromSpec(`bedrock:${CLAUDE}?${query}`) }).invoke('Hi');
    expect(fake.requests[0]).toMatchObject({
      modelId: CLAUDE,
      messages: [{ content: [{ text: 'Hi' }, { cachePoint: { type: 'default' } }] }],
      additionalModelRequestFields: { thinking: { type: 'adaptive' } },
      guardrailConfig: { guardrailVersion: '1' },
    });
  });
});

test('AWS_BEARER_TOKEN_BEDROCK is sent as the key', async ({ expect, onTestFinished }) => {
  const keys = [];
  const server = createServer((request, response) => {
    keys.push(request.headers.authorization);
    response.writeHead(403).end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  vi.stubEnv('AWS_BEARER_TOKEN_BEDROCK', 'dummy');
  const model = new BedrockModel({
    modelId: CLAUDE,
    clientConfig: { endpoint: `http://127.0.0.1:${server.address().port}` },
  });
  await expect(new Agent({ model }).invoke('Hi')).rejects.toMatchObject({ code: 'credentials' });
  expect(keys).toEqual(['Bearer dummy']);
});
