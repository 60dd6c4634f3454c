import * as strands from '@strands-agents/sdk';
import { HumanInTheLoop } from '@strands-agents/sdk/vended-interventions/hitl';
import { LLMSteeringHandler } from '@strands-agents/sdk/vended-interventions/steering';
import { GoalLoop } from '@strands-agents/sdk/vended-plugins/goal';
import { AfterToolCallEvent, BeforeModelCallEvent, BeforeToolCallEvent } from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { hookbusPlugin } from 'hookbus/strands';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { calls } from '../../libs/testing/src/conformance/conversation.js';
import { callback, guard } from '../../libs/testing/src/conformance/providers.js';
import { StrandsModel } from '../behaviours/hosts/strands-model.js';

const modelOf = (script = ['done']) => new StrandsModel(new ScriptedModel(script));

function agentWith(config, options = {}) {
  const plugins = [hookbusPlugin({ hooks: [], ...options }), ...(config.plugins ?? [])];
  return new strands.Agent({ model: modelOf(), printer: false, ...config, plugins });
}

const classifying = () =>
  new strands.ModelRouter([modelOf(), modelOf()], { strategy: new strands.ClassifierStrategy(modelOf()) });
const memory = (extraction) => ({
  stores: [{ name: 'notes', writable: true, extraction, search: async () => [], add: async () => {} }],
});

describe('a part of Strands that calls a model past the hooks', () => {
  test.for([
    [
      'the summarising manager',
      'summaries',
      () => ({ conversationManager: new strands.SummarizingConversationManager() }),
    ],
    ['the automatic context manager', 'summaries', () => ({ contextManager: 'auto' })],
    ['the agentic context manager', 'summaries', () => ({ contextManager: 'agentic' })],
    ['memory extraction', 'memory', () => ({ memoryManager: memory(true) })],
    ['a classifying router', 'routing', () => ({ model: classifying() })],
    ['one inside another router', 'routing', () => ({ model: new strands.ModelRouter([modelOf(), classifying()]) })],
    ['a goal in words', 'judges', () => ({ plugins: [new GoalLoop({ goal: 'Be brief', maxAttempts: 1 })] })],
    ['steering', 'judges', () => ({ interventions: [new LLMSteeringHandler({ systemPrompt: 'Steer' })] })],
    ['a risk classifier', 'judges', () => ({ interventions: [new HumanInTheLoop({ classifier: true })] })],
    ['an agent as a tool', 'subAgents', () => ({ tools: [new strands.Agent({ name: 'clerk', model: modelOf() })] })],
    [
      "the provider's token count",
      'tokenCounts',
      () => ({ model: Object.assign(modelOf(), { getConfig: () => ({ useNativeTokenCount: true }) }) }),
    ],
  ])('is refused unless it is allowed: %s', async ([, name, config]) => {
    const agent = agentWith(config());
    const refusal = { name: 'SetupError', message: expect.stringContaining(`allowUnguarded: ['${String(name)}']`) };
    await expect(agent.invoke('hi')).rejects.toMatchObject(refusal);
    await expect(agent.invoke('again')).rejects.toMatchObject(refusal);
    await expect(agentWith(config(), { allowUnguarded: [name] }).initialize()).resolves.toBeUndefined();
  });

  test('the same parts are taken when they call no model, or have the plugin', async () => {
    const agent = agentWith({
      model: new strands.ModelRouter([modelOf(), modelOf()]),
      tools: [agentWith({ name: 'clerk' })],
      contextManager: { strategies: ['overflowProtection'] },
      memoryManager: memory(false),
      plugins: [new GoalLoop({ goal: () => true, maxAttempts: 1 })],
      interventions: [new HumanInTheLoop({ classifier: () => ({ requiresHumanInTheLoop: false }) })],
    });
    expect(String(await agent.invoke('hi'))).toBe('done');
  });
});

test.for([
  [true, 0],
  [false, 1],
])('with holdStream %s on AfterToolCall, the caller gets %i of what a tool streams', async ([holdStream, count]) => {
  const talk = strands.tool({
    name: 'talk',
    description: 'Talks',
    async *callback() {
      yield 'a secret';
      return 'ok';
    },
  });
  const hooks = [callback('redactor', AfterToolCallEvent, () => {}, { holdStream })];
  const updates = [];
  for await (const event of agentWith({ model: modelOf([calls('talk'), 'done']), tools: [talk] }, { hooks }).stream(
    'hi',
  )) {
    if (event.type === 'toolStreamUpdateEvent') updates.push(event);
  }
  expect(updates).toHaveLength(count);
});

test.for([
  [[], 0],
  [['directCalls'], 1],
])('with allowUnguarded %j, a tool that calls another directly runs it %i times', async ([allowUnguarded, times]) => {
  let ran = 0;
  const erase = strands.tool({ name: 'erase', description: 'Erases', callback: () => ++ran });
  const callback = async (_input, { agent }) =>
    (await agent.tool.erase.invoke({}, { recordDirectToolCall: false })).status;
  const tools = [erase, strands.tool({ name: 'dispatch', description: 'Dispatches', callback })];
  await agentWith({ model: modelOf([calls('dispatch'), 'done']), tools }, { allowUnguarded }).invoke('hi');
  expect(ran).toBe(times);
});

test('guards judge structured output with its defaults', async () => {
  const seen = [];
  const hooks = [guard('judge', BeforeToolCallEvent, ({ toolUse }) => void seen.push(toolUse.input))];
  const structuredOutputSchema = z.object({ pick: z.number().default(() => Math.random()) });
  const agent = agentWith({ model: modelOf([calls('strands_structured_output')]), structuredOutputSchema }, { hooks });
  expect([(await agent.invoke('hi')).structuredOutput]).toEqual(seen);
  expect(seen).toEqual([{ pick: expect.any(Number) }]);
});

describe("the approver's attributes reach", () => {
  const as = (tenant) => ({ invocationState: { hookbus: { attributes: { tenant } } } });
  const answer = ({ interrupts }) =>
    interrupts.map(({ id }) => ({ interruptResponse: { interruptId: id, response: true } }));

  function setUp(hooks = []) {
    const seen = [];
    const callback = (_input, { invocationState }) => String(seen.push(invocationState.hookbus.attributes.tenant));
    const witness = guard('witness', BeforeModelCallEvent, ({ context }) => void seen.push(context.attributes.tenant));
    const tools = [strands.tool({ name: 'act', description: 'Acts', callback })];
    return {
      seen,
      agent: agentWith({ model: modelOf([calls('act'), 'done', 'more']), tools }, { hooks: [witness, ...hooks] }),
    };
  }

  test('neither a tool nor the invocation that a Strands hook starts next', async () => {
    const { agent, seen } = setUp([
      guard('approval', BeforeToolCallEvent, (event) => void event.interrupt({ name: 'ok' })),
    ]);
    const paused = await agent.invoke('hi', as('a'));
    const prompts = ['Go on'];
    agent.addHook(strands.AfterInvocationEvent, (event) => void (event.resume = prompts.pop()));
    expect(String(await agent.invoke(answer(paused), as('b')))).toBe('more');
    expect(seen).toEqual(['a', 'a', 'a', 'a']);
  });

  test.for([strands.BeforeToolsEvent, strands.BeforeToolCallEvent])(
    "nothing after a pause by Strands' own hook on $name",
    async (type) => {
      const { agent, seen } = setUp();
      agent.addHook(type, (event) => void event.interrupt({ name: 'own' }));
      await agent.invoke(answer(await agent.invoke('hi', as('a'))), as('b'));
      expect(seen).toEqual(['a', 'a', 'a']);
    },
  );
});
