// format-1/pauses.json holds what 0.1.0 gave to a store, and a snapshot of a Strands agent under its plugin. Each run
// was started with the attributes { tenant: 'a' }. Never regenerate or edit it: if a test here fails, mend the code.
import { readFileSync } from 'node:fs';
import { AfterInvocationEvent, BeforeInvocationEvent, BeforeToolCallEvent } from 'hookbus';
import { Agent, tool } from 'hookbus/agent';
import { ToolPolicy } from 'hookbus/guards';
import { ScriptedModel } from 'hookbus/models';
import { expect, test } from 'vitest';
import { calls, results } from '../behaviours/conversation.js';
import { newStrandsAgent } from '../behaviours/hosts/strands-agent.js';
import { guard, service } from '../behaviours/providers.js';
import { approval } from '../behaviours/table/approvals.js';

const PAUSES = JSON.parse(readFileSync(new URL('format-1/pauses.json', import.meta.url), 'utf8'));
const APPROVER = { attributes: { tenant: 'b', role: 'admin' }, identity: 'boss' };
const UNKNOWN = expect.stringContaining('no longer knows who started it');

function parts(hooks, script) {
  const ran = [];
  const contexts = [];
  const tools = ['echo', 'other'].map((name) =>
    tool({ name, description: name, inputSchema: { type: 'object' }, run: (input) => void ran.push({ name, input }) }),
  );
  const witness = guard('witness', BeforeToolCallEvent, ({ context: { attributes, identity, callerUnknown } }) => {
    contexts.push({ attributes, identity, callerUnknown });
  });
  return { ran, contexts, options: { model: new ScriptedModel(script), tools, hooks: [...hooks, witness] } };
}

function open(name, hooks, script = ['done']) {
  let stored = PAUSES[name];
  const store = service(
    'store',
    (registry) => {
      registry.addCallback(BeforeInvocationEvent, (event) => Object.assign(event, stored));
      registry.addCallback(AfterInvocationEvent, ({ history, pending }) => void (stored = { history, pending }));
    },
    { history: true },
  );
  const { options, ...seen } = parts([...hooks, store], script);
  const agent = new Agent(options);
  return { ...seen, agent, answer: (value) => agent.resume({ [stored.pending.interrupts[0].id]: value }, APPROVER) };
}

test("a pause with no caller runs only what was approved, and never as the approver's", async () => {
  const { agent, answer, ran, contexts } = open('guard', [approval()], [calls('echo', { n: 2 }), 'done']);
  expect((await answer('yes')).text).toBe('done');
  expect(ran).toEqual([{ name: 'echo', input: { n: 1 } }]);
  expect(results(agent.messages)).toEqual(['success: ', UNKNOWN, UNKNOWN]);
  expect(contexts).toEqual(Array(2).fill({ attributes: {}, callerUnknown: true }));
});

test('its no stands when the guard is gone', async () => {
  const { agent, answer, ran } = open('guard', []);
  await answer('no');
  expect([ran, results(agent.messages)[0]]).toEqual([[], expect.stringContaining('not approved')]);
});

test("a pause of ToolPolicy's gets its caller back from the question", async () => {
  const policy = new ToolPolicy({ default: 'allow', rules: [{ name: 'echoes', tools: 'echo', effect: 'ask' }] });
  const { answer, ran, contexts } = open('policy', [policy]);
  await answer('yes');
  expect(ran).toHaveLength(2);
  expect(contexts).toEqual(Array(2).fill({ attributes: { tenant: 'a' } }));
});

test.for([
  ['is still there', [approval()]],
  ['is gone', []],
])('an earlier no of a half-answered pause holds when its guard %s', async ([, hooks]) => {
  const { answer, ran } = open('halfAnswered', hooks);
  await answer('yes');
  expect(ran).toEqual([{ name: 'echo', input: { n: 2 } }]);
});

test("a Strands agent's pause can be answered, and doesn't become the approver's", async () => {
  const { interruptId, snapshot } = PAUSES.strands;
  const { options, ran, contexts } = parts([approval()], ['done']);
  const agent = newStrandsAgent(options);
  agent.loadSnapshot(snapshot);
  await agent.invoke([{ interruptResponse: { interruptId, response: 'yes' } }], {
    invocationState: { hookbus: APPROVER },
  });
  expect([ran, contexts]).toEqual([[{ name: 'echo', input: { n: 1 } }], [{ attributes: {}, callerUnknown: true }]]);
});
