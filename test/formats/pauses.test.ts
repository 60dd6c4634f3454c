// format-1/pauses.json holds what 0.1.0 gave to a store, and a snapshot of a Strands agent under its plugin. Each run
// was started with the attributes { tenant: 'a' }. Never regenerate or edit it: if a test here fails, mend the code.
import { readFileSync } from 'node:fs';
import { AfterInvocationEvent, BeforeInvocationEvent, BeforeToolCallEvent } from 'hookbus';
import { Agent, SessionManager, tool } from 'hookbus/agent';
import { ToolPolicy } from 'hookbus/guards';
import { ScriptedModel } from 'hookbus/models';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { calls, results } from '../../libs/testing/src/conformance/conversation.js';
import { guard, service } from '../../libs/testing/src/conformance/providers.js';
import { approval } from '../../libs/testing/src/conformance/table/approvals.js';
import { newStrandsAgent } from '../behaviours/hosts/strands-agent.js';
import { test as withRig } from '../bus/support/rig.js';

const fixture = (path: string) => JSON.parse(readFileSync(new URL(path, import.meta.url), 'utf8'));

const PAUSES = fixture('format-1/pauses.json');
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

withRig('format 3: a paused conversation goes on as its caller, with the default that was filled', async ({ rig }) => {
  rig.namespace = 'default';
  await rig.ownServer();
  const { js, streams } = await rig.client();
  const [{ config, messages }] = fixture('format-3/paused-conversation.json');
  await streams.add(config);
  for (const { subject, data } of messages) await js.publish(subject, Buffer.from(data, 'base64'));

  const ran = [];
  const echo = tool({
    name: 'echo',
    description: 'echo',
    inputSchema: z.object({ key: z.string().default('another') }),
    run: ({ key }, { context }) => void ran.push([key, context.attributes]),
  });
  const hooks = [approval(), new SessionManager({ store: (await rig.bus()).sessions })];
  const agent = new Agent({ sessionId: 'paused', model: new ScriptedModel(['done']), tools: [echo], hooks });
  await agent.resume({ 'c33f5e0f-2a78-496a-8e7f-09925ac538d6': 'yes' }, { attributes: APPROVER.attributes });
  expect(ran).toEqual([['4965ec5c-5fa0-4052-98d3-10276d99a493', { tenant: 'a' }]]);
});
