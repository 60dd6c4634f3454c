import { createAgentUIStream, createAgentUIStreamResponse, readUIMessageStream, ToolLoopAgent, tool } from 'ai';
import { BeforeInvocationEvent, BeforeToolCallEvent, HookError, ModelTextEvent, SetupError } from 'hookbus';
import { AiSdkHost } from 'hookbus/ai-sdk';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { SDK_MAJOR } from '../behaviours/hosts/ai-sdk-model.js';
import { calling, editor, guard, spyOn } from './scene.js';

const noPaying = guard(BeforeToolCallEvent, (event) => {
  if (event.toolUse.name === 'pay') event.cancel = `No, ${event.context.identity}`;
});
const broken = guard(BeforeToolCallEvent, () => {
  throw new Error('Broken');
});
const NEWER_CALLBACKS = SDK_MAJOR > 6 ? ['onStart', 'onStepStart', 'onToolExecutionEnd', 'onEnd'] : [];
const HI = { id: 'm1', role: 'user', parts: [{ type: 'text', text: 'hi' }] };

function setUp(script, hooks = [], settings = {}, caller = {}) {
  const ran: string[] = [];
  const noting = (name: string) => tool({ inputSchema: z.object({}), execute: () => `${name} ${ran.push(name)}` });
  const { model, requests } = spyOn(script);
  const plain = new ToolLoopAgent({ model, tools: { pay: noting('pay'), look: noting('look') }, ...settings });
  return { plain, agent: new AiSdkHost({ hooks }).wrap(plain, { identity: 'ada', ...caller }), ran, requests };
}

describe.for(['generate', 'stream'])('%s of a wrapped ToolLoopAgent', (method) => {
  const textOf = async (agent, call = {}) => (await agent[method]({ prompt: 'hi', ...call })).text;

  test('is under the hooks, as its caller', async () => {
    const { agent, ran, requests } = setUp([calling('pay', 'look'), 'done'], [noPaying]);
    expect([await textOf(agent), ran]).toEqual(['done', ['look']]);
    expect(JSON.stringify(requests[1].prompt)).toContain('No, ada');
  });

  test("rejects with a hook's failure, and runs no tool", async () => {
    const { agent, ran } = setUp([calling('look'), 'done'], [broken], { onError() {} });
    await expect(textOf(agent)).rejects.toBeInstanceOf(HookError);
    expect(ran).toEqual([]);
  });

  test('sends the model what the plain agent does, and calls the same callbacks', async () => {
    async function observe(which: 'plain' | 'agent') {
      const heard: string[] = [];
      const hearing = (where: string, names: string[]) =>
        Object.fromEntries(names.map((name) => [name, () => void heard.push(`${where} ${name}`)]));
      const scene = setUp([calling('look'), 'done'], [], {
        instructions: 'Be brief.',
        temperature: 0.5,
        callOptionsSchema: z.object({ tone: z.string().default('Be kind.') }),
        prepareCall: ({ options, ...call }) => ({ ...call, instructions: `${call.instructions} ${options.tone}` }),
        ...hearing('settings', ['onStepFinish', 'onFinish', ...NEWER_CALLBACKS]),
      });
      await textOf(scene[which], { options: {}, ...hearing('call', ['onStepFinish', ...NEWER_CALLBACKS]) });
      const [{ prompt, temperature }] = scene.requests;
      return { heard: heard.sort(), system: prompt[0].content, temperature };
    }
    const guarded = await observe('agent');
    expect(guarded).toEqual(await observe('plain'));
    expect(guarded.system).toBe('Be brief. Be kind.');
  });

  test('stops after twenty steps by default, and at an abort', async () => {
    const { agent, ran } = setUp(Array(25).fill(calling('look')));
    await textOf(agent);
    expect(ran).toHaveLength(20);
    await expect(textOf(agent, { abortSignal: AbortSignal.abort() })).rejects.toMatchObject({ name: 'AbortError' });
  });

  test('refuses what prepareCall or the call brings that would get past the hooks', async () => {
    const tools = { ask: tool({ inputSchema: z.object({}) }) };
    const { agent } = setUp(['done'], [], { prepareCall: (call) => ({ ...call, tools }) });
    await expect(textOf(agent)).rejects.toBeInstanceOf(SetupError);
    await expect(textOf(setUp(['done']).agent, { experimental_steering: {} })).rejects.toBeInstanceOf(SetupError);
  });
});

test("generate tells onError of a hook's failure", async () => {
  const errors = [];
  const { agent } = setUp([calling('look')], [broken], { onError: ({ error }) => errors.push(error) });
  expect([await agent.generate({ prompt: 'hi' }).catch((error) => error)]).toEqual(errors);
});

test("settings that can't be honoured are refused at once, and so is an agent with a loop of its own", () => {
  expect(() => setUp([], [], { experimental_repairToolCall() {} })).toThrow(SetupError);
  expect(() => setUp([], [], { tools: { ask: tool({ inputSchema: z.object({}) }) } })).toThrow('has no execute');

  class Logging extends ToolLoopAgent {
    override generate(call) {
      return super.generate(call);
    }
  }
  const host = new AiSdkHost({ hooks: [] });
  expect(() => host.wrap(new Logging({ model: spyOn([]).model }))).toThrow('its own generate');
  expect(() => host.wrap({ version: 'agent-v1', generate() {}, stream() {} })).toThrow(SetupError);
});

describe("the SDK's UI streams", () => {
  test('carry only what the hooks have passed', async () => {
    const redact = editor(ModelTextEvent, (event) => void (event.text = event.text.replace('secret', 'hidden')));
    const { agent, ran } = setUp([calling('pay'), 'a secret'], [noPaying, redact], { id: 'clerk' });
    const body = await (await createAgentUIStreamResponse({ agent, uiMessages: [HI] })).text();
    expect([agent.id, agent.version, ran]).toEqual(['clerk', 'agent-v1', []]);
    expect([body.includes('hidden'), body.includes('secret')]).toEqual([true, false]);
  });

  test('carry the reason for a refused prompt', async () => {
    const { agent, requests } = setUp([], [guard(BeforeInvocationEvent, (event) => void (event.cancel = 'Closed'))]);
    expect(await (await createAgentUIStreamResponse({ agent, uiMessages: [HI] })).text()).toContain('Closed');
    expect(requests).toEqual([]);
  });

  test('carry a question, and its answer goes on from the conversation', async () => {
    const asking = guard(
      BeforeToolCallEvent,
      (event) => void (event.cancel = event.interrupt({ name: 'ok' }) !== true),
    );
    const { agent, ran } = setUp([calling('pay'), 'done'], [asking], {}, { conversation: { history: [] } });
    async function send(last) {
      const stream = await createAgentUIStream({ agent, uiMessages: [last] });
      let message = last.role === 'assistant' ? last : undefined;
      for await (message of readUIMessageStream({ stream, message, terminateOnError: true }));
      return message;
    }
    const paused = await send(HI);
    const call = paused.parts.find(({ type }) => type === 'tool-pay');
    expect([call.state, ran]).toEqual(['approval-requested', []]);
    Object.assign(call, { state: 'approval-responded', approval: { ...call.approval, approved: true } });
    expect([(await send(paused)).parts.at(-1).text, ran]).toEqual(['done', ['pay']]);
  });
});
