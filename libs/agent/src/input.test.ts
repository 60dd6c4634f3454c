import { ScriptedModel } from 'hookbus/models';
import { expect, test } from 'vitest';
import { Agent } from './agent.js';

const orphan = { toolResult: { toolUseId: 'x', content: [] } };

test.for([
  ['no prompt', (agent) => agent.invoke(), /prompt/],
  ['a blank prompt', (agent) => agent.invoke(' \n'), /empty/],
  ['a prompt of no blocks', (agent) => agent.invoke([]), /empty/],
  ['messages in place of blocks', (agent) => agent.invoke([{ role: 'user', content: [] }]), /content\[0\]/],
  ['a forged tool result', (agent) => agent.invoke([orphan]), /tool result/],
  ['a prompt past 32 MiB', (agent) => agent.invoke('x'.repeat(2 ** 25)), /limit/],
  ['a bad prompt to a stream', (agent) => agent.stream(7).next(), /prompt/],
  ['attributes that are a list', (agent) => agent.invoke('hi', { attributes: [] }), /attributes/],
  ['attributes that are not JSON', (agent) => agent.invoke('hi', { attributes: { at: new Date() } }), /Date/],
  ['attributes past 64 KiB', (agent) => agent.invoke('hi', { attributes: { a: 'x'.repeat(2 ** 16) } }), /limit/],
  ['a misspelt option', (agent) => agent.invoke('hi', { attribute: { role: 'guest' } }), /"attribute"/],
  ['a controller in place of its signal', (agent) => agent.invoke('hi', { signal: new AbortController() }), /signal/],
  ['no answers', (agent) => agent.resume({}), /answers/],
])('refuses %s before anything happens', async ([, misuse, says]) => {
  const model = new ScriptedModel(['done']);
  const agent = new Agent({ model });
  await expect(misuse(agent)).rejects.toMatchObject({ code: 'invalid_input', message: expect.stringMatching(says) });
  expect([agent.messages, model.requests]).toEqual([[], []]);
  expect((await agent.invoke('hi')).text).toBe('done');
});

test('refuses a history that was edited into a broken one, until it is mended', async () => {
  const agent = new Agent({ model: new ScriptedModel(['done']) });
  agent.messages.push({ role: 'user', content: [orphan] });
  await expect(agent.invoke('hi')).rejects.toThrow(/messages.*message 0/);
  agent.messages = [];
  expect((await agent.invoke('hi')).text).toBe('done');
});

test('shares nothing with what the caller passed in or got back', async () => {
  const agent = new Agent({ model: new ScriptedModel(['done']) });
  const blocks = [{ text: 'hi' }];
  const running = agent.invoke(blocks);
  blocks[0].text = 'edited';
  (await running).message.content[0].text = 'edited';
  expect(agent.messages.map(({ content }) => content)).toEqual([[{ text: 'hi' }], [{ text: 'done' }]]);
});
