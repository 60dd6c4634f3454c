import { BeforeInvocationEvent, textOf } from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { expect, test } from 'vitest';
import { Agent } from './agent.js';
import { OwnConversation } from './own-conversation.js';

const user = (text) => ({ role: 'user', content: [{ text }] });

function countingAgent(options = {}) {
  const agent = new Agent({ model: new ScriptedModel(['ok'], { repeat: true }), ...options });
  const count = ({ conversationState: state }) => void (state.turns = (state.turns ?? 0) + 1);
  agent.hooks.addCallback(BeforeInvocationEvent, count, { history: true });
  return agent;
}

test("takes in the caller's edits, and keeps the identity of the other messages", () => {
  const conversation = new OwnConversation();
  conversation.messages = [user('one'), user('two')];
  const { history: before } = conversation.forEngine();
  expect(conversation.messages).toBe(conversation.messages);
  expect(conversation.forEngine().history).toBe(before);

  conversation.messages[1].content[0].text = 'edited';
  conversation.messages.push(user('three'));
  const { history } = conversation.forEngine();
  expect(history.map(textOf)).toEqual(['one', 'edited', 'three']);
  expect(history[0]).toBe(before[0]);
  expect(before.map(textOf)).toEqual(['one', 'two']);
});

test('conversationState lasts from one invocation to the next, and can be edited between them', async () => {
  const agent = countingAgent({ conversationState: { turns: 10 } });
  await agent.invoke('one');
  await agent.invoke('two');
  expect(agent.conversationState).toEqual({ turns: 12 });
  agent.conversationState.turns = 0;
  await agent.invoke('three');
  expect(agent.conversationState).toEqual({ turns: 1 });

  agent.conversationState.when = new Date();
  await expect(agent.invoke('four')).rejects.toMatchObject({
    code: 'invalid_input',
    message: expect.stringContaining('conversationState'),
  });
});

test("a fork starts from the option's state, never from what its parent has gathered", async () => {
  const agent = countingAgent({ conversationState: { plan: { name: 'free' } } });
  agent.fork().conversationState.plan.name = 'paid';
  await agent.invoke('one');
  expect(agent.fork().conversationState).toEqual({ plan: { name: 'free' } });
});
