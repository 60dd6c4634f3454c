import { BeforeInvocationEvent, BeforeModelCallEvent, textOf } from 'hookbus';
import { Agent, HistoryRepair, SummarizingConversationManager } from 'hookbus/agent';
import { Redactor } from 'hookbus/guards';
import { ModelError, ScriptedModel } from 'hookbus/models';
import { describe } from 'vitest';
import { provider } from '../bus/support/agents.js';
import { test } from '../bus/support/rig.js';
import { assistant, CLAUDE, LOOK, look, onFake, png, user } from './support.js';

const sent = (fake) => JSON.stringify(fake.requests.at(-1).messages);
const count = (text, part) => text.split(part).length - 1;

describe("a tool's image", () => {
  test('reaches a chat model that can see', async ({ expect, onTestFinished }) => {
    const { fake, model } = await onFake('gpt-5.6', [LOOK, 'A cat'], onTestFinished);
    await new Agent({ model, tools: [look(png())] }).invoke('Look');
    expect(fake.refusals).toEqual([]);
    expect(fake.requests[1].messages.slice(2)).toMatchObject([
      { role: 'tool', content: '[The image follows in the next message.]' },
      { role: 'user', content: [{ text: expect.stringContaining('not from the user') }, { type: 'image_url' }] },
    ]);
  });

  test("is refused once by one that can't, and stays in the history for another", async ({
    expect,
    onTestFinished,
  }) => {
    const { fake, model } = await onFake('deepseek-v4', [{ ...LOOK, reasoning: 'Hm' }, 'No', 'Yes'], onTestFinished);
    const agent = new Agent({ model, tools: [look('Caption', png())] });
    expect([(await agent.invoke('Look')).text, (await agent.invoke('And?')).text]).toEqual(['No', 'Yes']);
    expect(fake.refusals).toHaveLength(1);
    expect(sent(fake)).toMatch(/"reasoning_content":"Hm".*Caption.*The image was left out/);
    expect(agent.messages[2].content[0].toolResult.content).toEqual([{ text: 'Caption' }, png()]);

    const other = await onFake('gpt-5.6', ['A cat'], onTestFinished);
    const { messages, conversationState } = agent;
    await new Agent({ model: other.model, messages, conversationState }).invoke('Now?');
    expect(sent(other.fake)).toContain('image_url');
  });
});

test('a bad image goes, and the good ones before and after it stay', async ({ expect, onTestFinished }) => {
  const { fake, model } = await onFake(CLAUDE, ['1', '2', '3'], onTestFinished);
  const agent = new Agent({ model });
  for (const body of ['first', 'corrupt', 'third']) await agent.invoke([{ text: 'See' }, png(body)]);
  expect([count(sent(fake), '"image"'), count(sent(fake), 'left out'), fake.refusals.length]).toEqual([2, 1, 1]);
});

test.for([
  ['a filter refuses', 'a forbidden topic', 'rejected'],
  ['is too long', 'word '.repeat(50_000), 'context_overflow'],
])('a prompt that %s fails, and the next one does not', async ([, prompt, code], { expect, onTestFinished }) => {
  const { fake, model } = await onFake('gpt-5.6', ['Hello', 'Fine'], onTestFinished);
  const agent = new Agent({ model });
  await agent.invoke('My name is Ann');
  await expect(agent.invoke(prompt)).rejects.toMatchObject({ code });
  expect(agent.conversationState).toEqual({});
  expect((await agent.invoke('Plain')).text).toBe('Fine');
  expect(sent(fake).includes('My name is Ann')).toBe(code === 'rejected');
  expect(agent.messages.map(textOf)).toContain(prompt);
});

test('a huge old message that no summary can hold is left out', async ({ expect, onTestFinished }) => {
  const { model } = await onFake('gpt-5.6', ['Fine', 'Fine'], onTestFinished);
  const messages = [user('word '.repeat(50_000)), assistant('Read'), user('Well?'), assistant('Yes')];
  const agent = new Agent({ model, messages, conversationManager: new SummarizingConversationManager() });
  expect((await agent.invoke('Plain')).text).toBe('Fine');
});

test('the guards judge each repaired request, and what a hook removed stays out', async ({
  expect,
  onTestFinished,
}) => {
  const { fake, model } = await onFake('deepseek-v4', [LOOK, 'Fine'], onTestFinished);
  const judged = [];
  const policy = provider('policy', (registry) => {
    registry.addCallback(BeforeModelCallEvent, ({ messages }) => void (messages[0].content[0].text = 'Censored'));
    registry.addGuard(BeforeModelCallEvent, ({ messages }) => void judged.push(JSON.stringify(messages)));
  });
  await new Agent({ model, tools: [look('ann@example.com', png())], hooks: [policy, new Redactor()] }).invoke('Secret');
  expect(judged.map((request) => request.includes('left out'))).toEqual([false, false, true]);
  expect(fake.requests.map((request) => JSON.stringify(request).includes('left out'))).toEqual([false, false, true]);
  expect(JSON.stringify(fake.requests)).not.toMatch(/Secret|ann@/);
});

test('a guard can refuse the repaired request', async ({ expect, onTestFinished }) => {
  const { fake, model } = await onFake('deepseek-v4', ['Fine'], onTestFinished);
  const strict = provider('strict', (registry) =>
    registry.addGuard(BeforeModelCallEvent, (event) => void (event.cancel = 'history-repair' in event.notes)),
  );
  const result = await new Agent({ model, hooks: [strict] }).invoke([png()]);
  expect([result.stopReason, fake.requests.length]).toEqual(['cancelled', 1]);
});

test('no part of the current input is taken for history', async ({ expect, onTestFinished }) => {
  const { fake, model } = await onFake('gpt-5.6', ['Fine'], onTestFinished);
  const adder = provider('adder', (registry) =>
    registry.addCallback(BeforeInvocationEvent, ({ messages }) => void messages.push(user('Context'))),
  );
  const agent = new Agent({ model, hooks: [adder], messages: [user('Hi'), assistant('Hello')] });
  await expect(agent.invoke('a forbidden topic')).rejects.toMatchObject({ code: 'rejected' });
  expect(sent(fake)).toContain('a forbidden topic');
});

test('a rejection that is not about the request costs no retry', async ({ expect }) => {
  const model = new ScriptedModel([new ModelError('rejected', 'The account has no credit left.'), 'Fine']);
  const agent = new Agent({ model, messages: [user('Hi'), assistant('Hello')] });
  await expect(agent.invoke('Again')).rejects.toThrow('no credit');
});

test("at the agent's maxAttempts the caller gets the model's error", async ({ expect, onTestFinished }) => {
  const { model } = await onFake('deepseek-v4', ['Fine'], onTestFinished);
  await expect(new Agent({ model, maxAttempts: 1 }).invoke([png()])).rejects.toMatchObject({ code: 'rejected' });
});

test('it works from a worker', async ({ rig, expect, onTestFinished }) => {
  await rig.serve(new HistoryRepair());
  const { fake, model } = await onFake('deepseek-v4', ['One', 'Two'], onTestFinished);
  const agent = new Agent({ model, bus: await rig.bus(), historyRepair: false });
  expect([(await agent.invoke([png()])).text, (await agent.invoke('More')).text]).toEqual(['One', 'Two']);
  expect(fake.refusals).toHaveLength(1);
});
