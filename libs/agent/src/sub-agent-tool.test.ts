import { once } from 'node:events';
import {
  AfterInvocationEvent,
  AfterModelCallEvent,
  AfterToolsEvent,
  BeforeInvocationEvent,
  BeforeToolCallEvent,
  type HookProvider,
} from 'hookbus';
import { conversationOf, type HookSource } from 'hookbus/internal/contract';
import { ModelError, ScriptedModel, type ScriptedTurn } from 'hookbus/models';
import { expect, test } from 'vitest';
import { Agent } from './agent.js';
import type { AgentOptions } from './options.js';
import { SlidingWindowConversationManager } from './providers/sliding-window.js';
import { type Tool, tool } from './tool.js';

const call = (name: string, input = {}) => ({ toolUses: [{ name, input }] });
const ask = (name: string) => call(name, { input: 'Go' });
const resultsOf = ({ messages }: { messages: Agent['messages'] }) =>
  messages.flatMap(({ content }) => content.flatMap(({ toolResult }) => toolResult?.content[0]?.text ?? []));

function agentWith(name: string, script: ScriptedTurn[], options: Partial<AgentOptions> = {}) {
  return new Agent({ name, model: new ScriptedModel(script), ...options });
}

function parentOf(child: Agent | Tool, options: Partial<AgentOptions> = {}) {
  const delegating = child instanceof Agent ? child.asTool() : child;
  return agentWith('lead', [ask(delegating.spec.name), 'all done'], { tools: [delegating], ...options });
}

function payments() {
  const paid: unknown[] = [];
  const run = (input: unknown) => `payment ${paid.push(input)}`;
  return { paid, tools: [tool({ name: 'pay', description: 'Pays', inputSchema: { type: 'object' }, run })] };
}

const approval = (): HookProvider => ({
  name: 'approval',
  tools: ['pay'],
  registerHooks: (registry) =>
    registry.addGuard(BeforeToolCallEvent, (event) => {
      if (event.interrupt({ name: 'approve' }) !== true) event.cancel = 'Declined';
    }),
});

function counter(seen: string[], name = 'counter'): HookProvider {
  return {
    name,
    registerHooks: (registry) =>
      registry.addCallback(BeforeInvocationEvent, ({ context }) => void seen.push(context.agent)),
  };
}

test('a provider that parent and child were both given runs once', async () => {
  const seen: string[] = [];
  const hooks = [counter(seen)];
  await parentOf(agentWith('clerk', ['ok'], { hooks }), { hooks }).invoke('hi');
  expect(seen).toEqual(['lead', 'clerk']);
});

test.for([0, 1])('two policies of one name both bind, and a no to number %i refuses the call', async (refusing) => {
  const { paid, tools } = payments();
  const child = agentWith('clerk', [call('pay'), 'ok'], { tools, hooks: [approval()] });
  const parent = parentOf(child, { hooks: [approval()] });
  const { interrupts } = await parent.invoke('hi');
  expect(interrupts.map(({ service }) => service)).toEqual(['approval', 'clerk.approval']);
  await parent.resume(Object.fromEntries(interrupts.map(({ id }, index) => [id, index !== refusing])));
  expect(paid).toEqual([]);
});

test("a grandchild is bound by its grandparent's guard, and its question goes all the way up", async () => {
  const { paid, tools } = payments();
  const middle = parentOf(agentWith('clerk', [call('pay', { cents: 5 }), 'paid'], { tools }), { name: 'middle' });
  const top = parentOf(middle, { hooks: [approval()] });
  const [question] = (await top.invoke('hi')).interrupts;
  expect(question).toMatchObject({ toolUse: { name: 'pay' }, subAgent: { name: 'clerk' } });
  expect(top.interrupts).toEqual([question]);
  expect((await top.resume({ [question.id]: true })).text).toBe('all done');
  expect(paid).toEqual([{ cents: 5 }]);
});

test("a parent's conversation manager, under any name and in a fork, doesn't trim its child", async () => {
  const window = new SlidingWindowConversationManager({ windowSize: 1 });
  const conversationManager = { name: 'tiny', history: true, registerHooks: window.registerHooks.bind(window) };
  const model = new ScriptedModel([call('pay'), call('pay'), call('pay'), 'ok']);
  const child = new Agent({ name: 'clerk', model, tools: payments().tools });
  await parentOf(child, { conversationManager }).fork().invoke('hi');
  expect(model.requests.at(-1)?.messages).toHaveLength(7);
});

test('each call starts from the messages that the child was given, and leaves the child as it was', async () => {
  const model = new ScriptedModel(['ok'], { repeat: true });
  const messages: Agent['messages'] = [{ role: 'user', content: [{ text: 'Background' }] }];
  const child = new Agent({ name: 'clerk', model, messages });
  await agentWith('lead', [ask('clerk'), ask('clerk'), 'done'], { tools: [child.asTool()] }).invoke('hi');
  expect(model.requests.map((request) => request.messages.length)).toEqual([2, 2]);
  expect(child.messages).toEqual(messages);
});

test('an agent that delegates to itself stops at maxDepth', async () => {
  const seen: string[] = [];
  const again: Tool = {
    spec: { name: 'again', description: 'Delegates', inputSchema: { type: 'object' } },
    run: (input, context) => agent.asTool().run(input, context),
  };
  const turn: ScriptedTurn = ({ messages }) => (messages.length === 1 ? ask('again') : resultsOf({ messages }).join());
  const model = new ScriptedModel([turn], { repeat: true });
  const agent: Agent = new Agent({ model, tools: [again], hooks: [counter(seen)], maxDepth: 2 });
  expect((await agent.invoke('hi')).text).toMatch(/would be 3 deep below "agent", whose maxDepth is 2/);
  expect(seen).toHaveLength(3);
});

test("a child can't raise its parent's maxDepth", async () => {
  const model = new ScriptedModel(['ok']);
  const middle = parentOf(new Agent({ name: 'clerk', model }), { name: 'middle', maxDepth: 10 });
  expect((await parentOf(middle, { maxDepth: 1 }).invoke('hi')).text).toBe('all done');
  expect(model.requests).toEqual([]);
});

test("a child's tool that is run outside a parent starts nothing", async () => {
  const context = { toolUseId: 'call', context: {} as never, signal: new AbortController().signal };
  const running = agentWith('clerk', []).asTool().run({ input: 'Go' }, context);
  await expect(running).rejects.toThrow("its parent's hooks could not bind it");
});

test("a tool that wraps a child and catches everything can't swallow its pause", async () => {
  const { paid, tools } = payments();
  const inner = agentWith('clerk', [call('pay'), 'paid'], { tools }).asTool();
  const wrapper: Tool = { ...inner, run: (input, context) => inner.run(input, context).catch(() => []) };
  const parent = parentOf(wrapper, { hooks: [approval()] });
  const [{ id }] = (await parent.invoke('hi')).interrupts;
  await parent.resume({ [id]: true });
  expect([paid.length, resultsOf(parent)]).toEqual([1, ['paid']]);
});

test("a child with another bus than its parent's ends the parent, and one whose parent has none uses its own", async () => {
  const seen: string[] = [];
  const busWith = (name: string) => agentWith('holder', [], { hooks: [counter(seen, name)] }).hooks;
  const child = () => agentWith('clerk', ['ok'], { bus: busWith('own') });
  await expect(parentOf(child(), { bus: busWith('parents') }).invoke('hi')).rejects.toThrow('Give it no bus');
  await parentOf(child()).invoke('hi');
  expect(seen).toEqual(['lead', 'clerk']);
});

test("a bus that can't be opened for a child ends the parent", async () => {
  const open = async ({ ancestors }: { ancestors?: unknown }) => {
    if (ancestors) throw new Error('no catalog');
    return { hooks: [], close: async () => {} };
  };
  const running = parentOf(agentWith('clerk', ['ok']), { bus: { open } }).invoke('hi');
  await expect(running).rejects.toMatchObject({ name: 'HookError', code: 'unavailable' });
});

test("a bus may cache a parent's conversation beyond the invocation, but not a child's", async () => {
  const cacheable: boolean[] = [];
  const open: HookSource['open'] = async (context) => {
    cacheable.push(conversationOf(context) !== undefined);
    return { hooks: [], close: async () => {} };
  };
  await parentOf(agentWith('clerk', ['ok']), { bus: { open } }).invoke('hi');
  expect(cacheable).toEqual([true, false]);
});

test("a store of the user's own, under any name, neither wipes nor rolls back the state in a child", async () => {
  const stored = new Map<string, object>();
  const store: HookProvider = {
    name: 'postgres',
    history: true,
    priority: -1,
    registerHooks(registry) {
      const empty = { history: [], conversationState: {} };
      registry.addCallback(
        BeforeInvocationEvent,
        (event) => void Object.assign(event, stored.get(event.context.sessionId) ?? empty),
      );
      registry.addCallback(AfterInvocationEvent, ({ context, history, pending, conversationState }) => {
        stored.set(context.sessionId, { history, pending, conversationState });
      });
    },
  };
  const steps: HookProvider = {
    name: 'steps',
    history: true,
    registerHooks: (registry) =>
      registry.addCallback([BeforeInvocationEvent, AfterToolsEvent], ({ conversationState: state, context }) => {
        state.steps = [...((state.steps ?? []) as string[]), context.agent];
      }),
  };
  const { paid, tools } = payments();
  const options = { sessionId: 's', hooks: [store, steps, approval()] };
  const [{ id }] = (await parentOf(agentWith('clerk', [call('pay')], { tools }), options).invoke('hi')).interrupts;
  const later = agentWith('lead', ['done'], { ...options, tools: [agentWith('clerk', ['paid'], { tools }).asTool()] });
  await later.resume({ [id]: true });
  const eachRun = ['lead', 'clerk', 'clerk', 'lead'];
  expect([paid.length, later.conversationState.steps]).toEqual([1, [...eachRun, ...eachRun]]);
});

test("a hook's failure in one child keeps its sibling from starting a tool", async () => {
  const { paid, tools } = payments();
  let fail = () => {};
  const failed = new Promise<void>((resolve) => (fail = resolve));
  const slow = agentWith('slow', [() => failed.then(() => call('pay'))], { tools });
  const broken = agentWith('broken', []);
  broken.hooks.addCallback(BeforeInvocationEvent, () => Promise.reject(new Error('boom')));
  broken.hooks.addCallback(AfterInvocationEvent, () => fail());
  const both = { toolUses: [...ask('slow').toolUses, ...ask('broken').toolUses] };
  const parent = agentWith('lead', [both], { tools: [slow.asTool(), broken.asTool()] });
  await expect(parent.invoke('hi')).rejects.toThrow('boom');
  expect(paid).toEqual([]);
});

test('a guard that is removed during an invocation still binds its child, and not the next invocation', async () => {
  const { paid, tools } = payments();
  const child = new Agent({ name: 'clerk', model: new ScriptedModel([call('pay'), 'ok'], { repeat: true }), tools });
  const model = new ScriptedModel([() => (remove(), ask('clerk')), 'done'], { repeat: true });
  const parent = new Agent({ model, tools: [child.asTool()] });
  const remove = parent.hooks.addGuard(BeforeToolCallEvent, (event) => void (event.cancel = true), { tools: ['pay'] });
  await parent.invoke('hi');
  expect(paid).toEqual([]);
  await parent.invoke('again');
  expect(paid).toHaveLength(1);
});

test("the parent's model is told when a child's answer was cut off", async () => {
  const parent = parentOf(agentWith('clerk', [{ text: 'The total is', stopReason: 'max_tokens' }]));
  await parent.invoke('hi');
  expect(resultsOf(parent)).toEqual(['The total is\n\n[The agent stopped early: max_tokens]']);
});

test('usage counts a child that failed, and every follow-up, once', async () => {
  const reported: number[] = [];
  const child = agentWith('clerk', [call('pay'), new Error('model broke')], { tools: payments().tools });
  const parent = agentWith('lead', [ask('clerk'), 'done', 'checked'], { tools: [child.asTool()] });
  parent.hooks.addCallback(AfterModelCallEvent, ({ usage }) => void reported.push(usage?.outputTokens ?? 0));
  parent.hooks.addCallback(AfterInvocationEvent, (event) => {
    if (event.followUps === 0) event.resume = 'Check';
  });
  const { usage } = await parent.invoke('hi');
  expect([reported.length, usage.outputTokens]).toEqual([5, reported.reduce((sum, tokens) => sum + tokens)]);
});

test("a child's tool reads the caller's invocationState as hooks left it, and can't write it", async () => {
  const read: unknown[] = [];
  const peek = tool({
    name: 'peek',
    description: 'Peeks',
    inputSchema: { type: 'object' },
    run(_input, { invocationState }) {
      read.push({ ...invocationState });
      Object.assign(invocationState, { request: 'edited' });
    },
  });
  const parent = parentOf(agentWith('clerk', [call('peek'), call('peek'), 'ok'], { tools: [peek] }));
  parent.hooks.addCallback(BeforeInvocationEvent, (event) => void (event.invocationState.stamped = true));
  await parent.invoke('hi', { invocationState: { request: 'r1' } });
  expect(read).toEqual(Array(2).fill({ request: 'r1', stamped: true }));
  await expect(parent.invoke('hi', { invocationState: { db: new Map() } })).rejects.toThrow(
    "invocationState can't be used",
  );
});

test.for([0, 1])("a child's policy with the name of one on the bus: a no to number %i stands", async (refusing) => {
  const { paid, tools } = payments();
  const child = agentWith('clerk', [call('pay'), 'ok'], { tools, hooks: [approval()] });
  const parent = parentOf(child, { bus: agentWith('holder', [], { hooks: [approval()] }).hooks });
  const { interrupts } = await parent.invoke('hi');
  expect(interrupts).toHaveLength(2);
  await parent.resume(Object.fromEntries(interrupts.map(({ id }, index) => [id, index !== refusing])));
  expect(paid).toEqual([]);
});

test('a guard that was added straight to a child binds beside a shared provider named "local"', async () => {
  const { paid, tools } = payments();
  const hooks = [counter([], 'local')];
  const child = agentWith('clerk', [call('pay'), 'ok'], { tools, hooks });
  child.hooks.addGuard(BeforeToolCallEvent, (event) => void (event.cancel = true));
  await parentOf(child, { hooks }).invoke('hi');
  expect(paid).toEqual([]);
});

test.for(['aborts the signal that it passed on', 'stops waiting'])(
  'a child does nothing more once the tool that wraps it %s',
  async (how) => {
    const { paid, tools } = payments();
    const [timeUp, parentGoesOn, childEnded] = [new AbortController(), new AbortController(), new AbortController()];
    const when = ({ signal }: AbortController) => (signal.aborted ? Promise.resolve() : once(signal, 'abort'));
    const slowTurn = async () => {
      timeUp.abort();
      if (how === 'stops waiting') await when(parentGoesOn);
      return call('pay');
    };
    const child = agentWith('clerk', [slowTurn, 'paid'], { tools });
    child.hooks.addCallback(AfterInvocationEvent, () => childEnded.abort());
    const inner = child.asTool();
    const run: Tool['run'] = (input, context) =>
      how === 'stops waiting'
        ? Promise.race([inner.run(input, context), when(timeUp).then(() => [{ text: 'Too slow' }])])
        : inner.run(input, { ...context, signal: timeUp.signal });
    const lastTurn = () => (parentGoesOn.abort(), when(childEnded).then(() => 'Nothing was paid'));
    const parent = agentWith('lead', [ask('clerk'), lastTurn], { tools: [{ ...inner, run }] });
    expect([(await parent.invoke('hi')).text, paid]).toEqual(['Nothing was paid', []]);
  },
);

test("a child's repair lasts for its task, and leaves the parent's in place", async () => {
  const image = { image: { format: 'png', source: { bytes: new Uint8Array([1]) } } };
  const refused: string[] = [];
  function blind(name: string, turns: ScriptedTurn[], options: Partial<AgentOptions>) {
    const turn = ({ messages }) => {
      if (!JSON.stringify(messages).includes('"image"')) return turns.shift();
      refused.push(name);
      throw new ModelError('rejected', 'It refused the request (no images).');
    };
    const messages: Agent['messages'] = [{ role: 'user', content: [{ text: name }, image] }];
    return new Agent({ name, messages, model: new ScriptedModel([turn], { repeat: true }), ...options });
  }
  const child = blind('clerk', [call('pay'), 'paid'], { tools: payments().tools });
  await blind('lead', [ask('clerk'), 'done'], { tools: [child.asTool()] }).invoke('hi');
  expect(refused).toEqual(['lead', 'clerk']);
});

test.for([
  [undefined, 5],
  [7, 7],
])('with a maxDepth of %s on the outermost agent alone, %i levels work below it', async ([maxDepth, levels]) => {
  const seen: string[] = [];
  let child = agentWith('clerk', ['ok']);
  for (let level = 8; level > 0; level--) child = parentOf(child, { name: `level-${level}` });
  await parentOf(child, { maxDepth, hooks: [counter(seen)] }).invoke('hi');
  expect(seen.at(-1)).toBe(`level-${levels}`);
});
