import * as strands from '@strands-agents/sdk';
import { BeforeInvocationEvent } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { calls, results } from '../../libs/testing/src/conformance/conversation.js';
import { callback } from '../../libs/testing/src/conformance/providers.js';
import { newStrandsAgent, StrandsSubject } from '../behaviours/hosts/strands-agent.js';

test("a Strands tool reads the caller's invocationState as the hooks left it, beside Strands' own", async () => {
  const read = [];
  const peek = strands.tool({
    name: 'peek',
    description: 'Peeks',
    inputSchema: z.object({}),
    callback: (_input, { invocationState }) => read.push(invocationState.own, invocationState.hookbus.invocationState),
  });
  const hooks = [callback('stamp', BeforeInvocationEvent, (event) => void (event.invocationState.stamped = true))];
  const agent = newStrandsAgent({ model: new ScriptedModel([calls('peek'), 'done']), hooks }, { tools: [peek] });
  await agent.invoke('hi', { invocationState: { own: 1, hookbus: { invocationState: { request: 'r1' } } } });
  expect(read).toEqual([1, { request: 'r1', stamped: true }]);
});

test('one of our sub-agents is not started by a Strands agent, whose hooks could not bind it', async () => {
  const model = new ScriptedModel(['done']);
  const tools = [new Agent({ name: 'clerk', model }).asTool()];
  const script = [calls('clerk', { input: 'Go' }), 'gave up'];
  const agent = new StrandsSubject(newStrandsAgent({ model: new ScriptedModel(script), tools }));
  await agent.invoke('hi');
  expect([model.requests, results(agent.messages)]).toEqual([[], [expect.stringContaining('could not bind it')]]);
});
