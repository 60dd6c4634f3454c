import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText, stepCountIs, streamText } from 'ai';
import { HookError } from 'hookbus';
import { AiSdkHost } from 'hookbus/ai-sdk';
import { connectBus } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { aiSdkModel } from '../behaviours/hosts/ai-sdk-model.js';
import { startChatFake } from '../support/chat-fake.js';
import { startHookbus } from '../support/processes.js';
import { calling, setUp } from './scene.js';

let nats;
let bus;
let host;
let policyReplicas = [];
let privacy;

beforeAll(async () => {
  nats = await startNats();
  const worker = (name) =>
    startHookbus(['worker', `test/strands/fixtures/${name}.ts`], { env: { NATS_URL: nats.url } });
  policyReplicas = [worker('policy'), worker('policy')];
  privacy = worker('privacy');
  await Promise.all([...policyReplicas, privacy].map((each) => each.waitFor(/"ready"/)));
  bus = await connectBus({ servers: nats.url, require: ['policy', 'privacy'] });
  host = new AiSdkHost({ bus });
});

afterAll(async () => {
  await bus?.close();
  await Promise.all([...policyReplicas, privacy].map((each) => each?.stop()));
  await nats?.stop();
});

test("workers bind a call through the SDK's OpenAI-compatible provider", async () => {
  const fake = await startChatFake([
    { reasoning: 'Let me think.', text: 'At once.', ...calling('shred', 'pay') },
    'I have paid.',
  ]);
  onTestFinished(fake.stop);
  const { noting, ran } = setUp(streamText, []);
  const ask = async (prompt) =>
    host.wrap(streamText, { attributes: { user: 'ann' } })({
      model: createOpenAICompatible({ name: 'fake', baseURL: fake.baseURL })('some-model'),
      tools: { shred: noting('shred'), pay: noting('pay') },
      stopWhen: stepCountIs(3),
      prompt,
    });

  const result = await ask('I am ann@example.com');
  expect([await result.text, ran, fake.refusals]).toEqual(['I have paid.', ['pay'], []]);
  expect(fake.requests[1].messages).toMatchObject([
    { role: 'user', content: 'I am [email]' },
    { role: 'assistant', reasoning_content: 'Let me think.' },
    { role: 'tool', content: 'ann may not shred' },
    { role: 'tool', content: 'pay 1' },
  ]);
  expect((await result.steps)[0].reasoningText).toBe('Let me think.');
  expect(await result.totalUsage).toMatchObject({ inputTokens: 20, outputTokens: 10, cachedInputTokens: 8 });

  expect(await (await ask('my password is 1234')).text).toBe('No passwords');
  expect(fake.requests).toHaveLength(2);
});

test('with every replica of a guard killed, no tool runs, in that call or any later one', async () => {
  const { tools, ran } = setUp(generateText, []);
  const killGuard = async () => {
    await Promise.all(policyReplicas.map((replica) => replica.stop('SIGKILL')));
    return calling('pay', 'pay');
  };
  const model = aiSdkModel(new ScriptedModel([calling('pay'), killGuard, ...Array(5).fill(calling('pay', 'pay'))]));

  for (const call of [generateText, streamText]) {
    const options = { model, tools, prompt: 'Pay everyone', stopWhen: stepCountIs(5), onError() {} };
    const error = await host
      .wrap(call)(options)
      .then(({ text }) => text)
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(HookError);
    expect(error).toMatchObject({ code: 'unavailable', service: 'policy', hook: 'no-shred' });
    // The one run is from before the kill.
    expect(ran).toEqual(['pay']);
  }
});
