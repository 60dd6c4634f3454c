import { expect, test } from 'vitest';
import { agentWith, call, PLACES, useNats } from '../../test/rig.js';
import { Redactor } from './redactor.js';

const { place } = useNats();

test.each(PLACES)('%s: input, results and streamed output are redacted', async (where) => {
  const turns = [call('read_file'), { chunks: ['Write to cy@exam', 'ple.com'] }];
  const { agent, model, results } = agentWith(await place(where, new Redactor()), turns, { owner: 'bo@example.com' });
  const document = { name: 'list', format: 'csv', source: { bytes: new TextEncoder().encode('di@example.com,1') } };
  const streamed = [];
  for await (const event of agent.stream([{ text: 'I am ann@example.com' }, { document }])) streamed.push(event);

  const [text, attached] = model.requests[0].messages[0].content;
  expect(text).toEqual({ text: 'I am [EMAIL]' });
  expect(new TextDecoder().decode(attached.document.source.bytes)).toBe('[EMAIL],1');
  expect(results()[0].content).toEqual([{ json: { owner: '[EMAIL]' } }]);
  expect(agent.messages.at(-1).content).toEqual([{ text: 'Write to [EMAIL]' }]);
  expect(JSON.stringify([streamed, agent.messages])).not.toContain('@exam');
});

test.each([
  [undefined, 'ann@example.com'],
  [['output', 'toolInputs'], '[EMAIL]'],
])('with on: %j, reasoning and ids stay and a tool gets %s', async (on, to) => {
  const reasoning = { reasoningContent: { reasoningText: { text: 'ann@example.com', signature: '4111111111111111' } } };
  const toolUse = { toolUseId: '4111111111111111', name: 'pay', input: { to: 'ann@example.com' } };
  const replies = [[reasoning, { toolUse }], [{ text: 'ok' }]];
  const generate = async () => ({ message: { role: 'assistant', content: replies.shift() }, stopReason: 'end_turn' });
  const { agent, results } = agentWith(
    { hooks: [new Redactor({ on })], model: { modelId: 'm', provider: 'p', generate } },
    [],
  );
  await agent.invoke('Go');
  expect(agent.messages[1].content).toEqual([reasoning, { toolUse: { ...toolUse, input: { to } } }]);
  expect(results()[0].toolUseId).toBe(toolUse.toolUseId);
});

test('only the chosen kinds are redacted, and an unknown one is an error', async () => {
  const { agent } = agentWith({ hooks: [new Redactor({ detect: ['ip'] })] }, ['ann@example.com 192.0.2.7']);
  expect((await agent.invoke('Go')).text).toBe('ann@example.com [IP]');
  expect(() => new Redactor({ detect: ['emails'] })).toThrow('detect[0]');
});
