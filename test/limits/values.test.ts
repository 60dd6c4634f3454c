import { status } from '@grpc/grpc-js';
import { textOf } from 'hookbus';
import { Agent, tool } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { expect, test } from 'vitest';
import { echoModel, serve } from '../service/in-process.js';

const emptyObjects = (count) => `[${'{},'.repeat(count - 1)}{}]`;
const json = (value) => ({ $case: 'json', value });
const blockOf = (count) => ({ kind: json(`{"guardContent":{"all":${emptyObjects(count)}}}`) });

test.for([
  ['three million values in one block', (client) => client.invoke({ content: [blockOf(3_000_000)] })],
  ['as many over many blocks', (client) => client.invoke({ content: Array(3000).fill(blockOf(1000)) })],
  ['three million blocks', (client) => client.invoke({ content: Array(3_000_000).fill({}) })],
  [
    'a million attributes',
    (client) => client.invoke({ prompt: 'hi', attributes: Object.fromEntries(Array(1_000_000).fill('').entries()) }),
  ],
  [
    'three million values in an answer',
    (client) =>
      client.resume({ sessionId: 'a', answers: [{ interruptId: 'a', value: json(emptyObjects(3_000_000)) }] }),
  ],
])('the agent service refuses %s, and serves on', async ([, send]) => {
  const { client } = await serve({ name: 'clerk', model: echoModel() });
  expect(await send(client)).toMatchObject({
    error: { code: status.RESOURCE_EXHAUSTED, details: expect.stringContaining('more than 500,000 values') },
    trailers: { 'hookbus-code': 'too_large' },
  });
  expect((await client.invoke({ prompt: 'hi', content: [blockOf(100_000)] })).result.text).toBe('You said: hi');
});

test("a tool's result with too many values stays out of the conversation, and the model is told why", async () => {
  const dump = tool({
    name: 'dump',
    description: 'Dumps',
    inputSchema: { type: 'object' },
    run: () => Array(600_000).fill({}),
  });
  const model = new ScriptedModel([{ toolUses: [{ name: 'dump' }] }, 'done']);
  const agent = new Agent({ name: 'clerk', model, tools: [dump] });
  await agent.invoke('hi');
  expect(textOf(agent.messages[2].content[0].toolResult)).toContain('more than 500,000 values');
});
