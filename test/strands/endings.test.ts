import * as strands from '@strands-agents/sdk';
import { AfterInvocationEvent, AfterToolCallEvent, AfterToolsEvent } from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { calls, ONE_CALL } from '../../libs/testing/src/conformance/conversation.js';
import { Journal } from '../../libs/testing/src/conformance/journal.js';
import { callback } from '../../libs/testing/src/conformance/providers.js';
import { toolsFor } from '../../libs/testing/src/conformance/tools.js';
import { newStrandsAgent } from '../behaviours/hosts/strands-agent.js';

function setUp(script, hooks = []) {
  const endings = [];
  const witness = callback('witness', AfterInvocationEvent, ({ outcome, result, error }) => {
    endings.push(`${outcome} ${result?.stopReason ?? error.code}`);
  });
  const tools = toolsFor(new Journal(), []);
  return { endings, agent: newStrandsAgent({ model: new ScriptedModel(script), tools, hooks: [witness, ...hooks] }) };
}

describe('AfterInvocation says what the caller gets, after an abort', () => {
  test.for([true, 'Bye'])("that comes before a hook's endTurn of %j", async (endTurn) => {
    const { agent, endings } = setUp(ONE_CALL, [
      callback('aborter', AfterToolCallEvent, () => agent.cancel()),
      callback('ender', AfterToolsEvent, (event) => void (event.endTurn = endTurn)),
    ]);
    expect([(await agent.invoke('hi')).stopReason, endings]).toEqual(['cancelled', ['error aborted']]);
  });

  test("that comes after a hook's endTurn", async () => {
    const ender = callback('ender', AfterToolsEvent, (event) => void (event.endTurn = 'Bye'));
    const { agent, endings } = setUp(ONE_CALL, [ender]);
    agent.addHook(strands.AfterToolsEvent, () => agent.cancel(), { order: Infinity });
    expect([String(await agent.invoke('hi')), endings]).toEqual(['Bye', ['ok end_turn']]);
  });

  test.for([0, Infinity])('that Strands ignores for the endTurn of its own hook, of order %d', async (order) => {
    const { agent, endings } = setUp(ONE_CALL);
    const endAndAbort = (event) => {
      event.endTurn = 'Theirs';
      agent.cancel();
    };
    agent.addHook(strands.AfterToolsEvent, endAndAbort, { order });
    const { stopReason, lastMessage } = await agent.invoke('hi');
    expect([stopReason, endings, agent.messages.at(-1)]).toEqual(['endTurn', ['ok end_turn'], lastMessage]);
  });

  test('that Strands ignores because it has the reply', async () => {
    const { agent, endings } = setUp(['done']);
    agent.addHook(strands.AfterModelCallEvent, () => agent.cancel());
    const { stopReason, lastMessage } = await agent.invoke('hi');
    expect([stopReason, endings, agent.messages.at(-1)]).toEqual(['endTurn', ['ok end_turn'], lastMessage]);
  });

  test('that follows a structured output which was not valid', async () => {
    const { agent, endings } = setUp([calls('strands_structured_output', { n: 'one' })]);
    agent.addHook(strands.AfterToolsEvent, () => agent.cancel());
    const { stopReason } = await agent.invoke('hi', { structuredOutputSchema: z.object({ n: z.number() }) });
    expect([stopReason, endings]).toEqual(['cancelled', ['error aborted']]);
  });
});
