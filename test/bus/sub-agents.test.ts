import { BeforeToolCallEvent, type Message } from 'hookbus';
import { Agent, type AgentOptions, SessionManager, tool } from 'hookbus/agent';
import { Pseudonymizer, Redactor, TokenBudget, ToolPolicy } from 'hookbus/guards';
import { ScriptedModel, type ScriptedTurn } from 'hookbus/models';
import { expect } from 'vitest';
import { calls, results } from '../../libs/testing/src/conformance/conversation.js';
import { cancelWith, guard } from '../../libs/testing/src/conformance/providers.js';
import { approval, yes } from '../../libs/testing/src/conformance/table/approvals.js';
import { test } from './support/rig.js';

const DELEGATE = calls('clerk', { input: 'Go' });
/** A guard loads its detectors on first use, which vitest has to compile. */
const PATIENT = { timeoutMs: 25_000 };
const lastText = ({ messages }: { messages: readonly Message[] }) =>
  messages.at(-1).content[0].text ?? results(messages).at(-1);

function family(lead: ScriptedTurn[], clerk: ScriptedTurn[], options: Partial<AgentOptions>, records = '') {
  const ran = [];
  const tools = [
    tool({
      name: 'echo',
      description: 'Echoes',
      inputSchema: { type: 'object' },
      run: (input) => void ran.push(input),
    }),
    tool({ name: 'lookup', description: 'Looks up', inputSchema: { type: 'object' }, run: () => records }),
  ];
  const [leadModel, clerkModel] = [new ScriptedModel(lead), new ScriptedModel(clerk)];
  const child = new Agent({ name: 'clerk', model: clerkModel, tools });
  const agent = new Agent({ name: 'lead', model: leadModel, tools: [child.asTool()], ...options });
  return { agent, ran, clerkModel, modelsRead: () => JSON.stringify([leadModel.requests, clerkModel.requests]) };
}

test('a required service whose hooks name only the parent binds the child, and does not block it', async ({ rig }) => {
  await rig.serve(guard('policy', BeforeToolCallEvent, cancelWith('No'), { agents: ['lead'], tools: ['echo'] }));
  const bus = await rig.bus({ require: ['policy'] });
  const { agent, ran, clerkModel } = family([DELEGATE, 'done'], [calls('echo'), 'ok'], { bus });
  expect((await agent.invoke('hi')).text).toBe('done');
  expect([ran, results(clerkModel.requests[1].messages)]).toEqual([[], ['error: No']]);
});

test.for(['in the process', 'in a worker'])(
  "a session manager %s stores a child's pause with its parent, and no conversation for the child",
  async (where, { rig }) => {
    const bus = await rig.bus();
    const manager = new SessionManager({ store: bus.sessions });
    const local = where === 'in the process';
    if (!local) await rig.serve(manager);
    const options = {
      bus,
      sessionId: 's',
      hooks: [approval(), ...(local ? [manager] : [])],
      pendingWriters: ['session-manager'],
    };
    const paused = await family([DELEGATE], [calls('echo', { n: 1 })], options).agent.invoke('hi', { identity: 'ann' });

    const { agent, ran } = family(['done'], ['ok'], options);
    await agent.resume(yes(paused), { identity: 'boss', owner: 'ann' });
    const again = family([], [], options).agent.resume(yes(paused), { identity: 'boss', owner: 'ann' });
    await expect(again).rejects.toMatchObject({ code: 'unknown_interrupt' });
    const { transcript } = await bus.sessions.get({ agent: 'lead', sessionId: 's' });
    expect([ran, transcript.length, results(transcript)]).toEqual([[{ n: 1 }], 4, ['success: ok']]);
    expect((await bus.sessions.list({ agent: 'clerk' })).sessions).toEqual([]);
  },
);

test.for([
  [
    'a rule against the parent',
    { default: 'allow', rules: [{ name: 'r', tools: 'echo', when: 'agent == "lead"', effect: 'deny' }] },
    0,
  ],
  [
    'a rule against the child',
    { default: 'allow', rules: [{ name: 'r', tools: '*', when: 'agent == "clerk"', effect: 'deny' }] },
    0,
  ],
  [
    'a default that only the child is spared',
    {
      default: 'deny',
      rules: [{ name: 'r', tools: '*', when: 'agent != "lead" || tool == "clerk"', effect: 'allow' }],
    },
    0,
  ],
  [
    'a rule that allows both',
    { default: 'deny', rules: [{ name: 'r', tools: '*', when: 'agent in ["lead", "clerk"]', effect: 'allow' }] },
    1,
  ],
] as const)("ToolPolicy holds a child's call to %s", async ([, policy, runs]) => {
  const hooks = [new ToolPolicy(policy as never)];
  const { agent, ran, clerkModel } = family([DELEGATE, 'done'], [calls('echo'), 'ok'], { hooks });
  await agent.invoke('hi');
  expect([clerkModel.requests.length, ran.length]).toEqual([2, runs]);
});

test("the parent's Redactor covers what the child's tools return", async () => {
  const hooks = [new Redactor(PATIENT)];
  const { agent, modelsRead } = family([DELEGATE, 'done'], [calls('lookup'), lastText], { hooks }, 'ann@example.com');
  await agent.invoke('hi');
  expect(modelsRead()).not.toContain('ann@example.com');
  expect(results(agent.messages)).toEqual(['success: success: [EMAIL]']);
});

test.for(['in the process', 'in a worker'])(
  "the parent's Pseudonymizer %s gives a value one token in parent and child, across a pause",
  async (where, { rig }) => {
    const privacy = new Pseudonymizer({ ...PATIENT, restoreIn: ['echo'] });
    const local = where === 'in the process';
    if (!local) await rig.serve(privacy);
    const tokenIn = (request) => /\[[A-Z]+_\w+\]/.exec(lastText(request))[0];
    const { agent, ran, modelsRead } = family(
      [(request) => calls('clerk', { input: `Write to ${tokenIn(request)}` }), tokenIn],
      [(request) => calls('echo', { to: tokenIn(request) }), calls('lookup'), tokenIn],
      { bus: await rig.bus(), hooks: [approval(), ...(local ? [privacy] : [])] },
      // Without its label, nothing but the child's find tells what this number is.
      'SSN: 078051121',
    );
    const { text } = await agent.resume(yes(await agent.invoke('Write to ann@example.com')));
    expect([ran, text]).toEqual([[{ to: 'ann@example.com' }], '078051121']);
    expect(modelsRead()).not.toMatch(/ann@example|078051121/);
  },
);

test("a token budget is charged a child's tokens once", async ({ rig, onTestFinished }) => {
  const invoke = (hooks) => family([DELEGATE, 'done'], [calls('echo'), 'ok'], { hooks }).agent.invoke('hi', CALLER);
  const CALLER = { attributes: { tenant: 'a' } };
  const { usage } = await invoke([]);
  const spent = usage.inputTokens + usage.outputTokens;
  const admittedAfter = async (limit: number) => {
    const budget = new TokenBudget({ name: `budget-${limit}`, limit, per: 'day', by: 'tenant', nats: rig.options });
    onTestFinished(() => budget.close());
    expect((await invoke([budget])).text).toBe('done');
    const next = new Agent({ model: new ScriptedModel(['ok']), hooks: [budget] });
    await next.invoke('hi', CALLER);
    return next.messages.length > 0;
  };
  expect([await admittedAfter(spent), await admittedAfter(spent + 1)]).toEqual([false, true]);
});
