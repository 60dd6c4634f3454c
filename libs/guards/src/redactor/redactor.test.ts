import { AfterModelCallEvent, AfterToolCallEvent } from 'hookbus';
import { SessionManager } from 'hookbus/agent';
import { describe, expect, test, vi } from 'vitest';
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

test('a password that looks like an address is masked without the detector of addresses', async () => {
  const { agent } = agentWith({ hooks: [new Redactor({ detect: ['secret'] })] }, ['my password is a@b.com']);
  expect((await agent.invoke('Go')).text).toBe('my password is [SECRET]');
});

test('a worker is ready only once the detectors are loaded, and does not start if that fails', async () => {
  const redactor = new Redactor();
  const warmUp = vi.spyOn(redactor, 'warmUp');
  await place('remote', redactor);
  expect(warmUp).toHaveResolved();
  warmUp.mockRejectedValue(new Error('no rules'));
  await expect(place('remote', redactor)).rejects.toThrow('no rules');
});

test('only the chosen kinds are redacted, and an unknown one is an error', async () => {
  const { agent } = agentWith({ hooks: [new Redactor({ detect: ['ip'] })] }, ['ann@example.com 192.0.2.7']);
  expect((await agent.invoke('Go')).text).toBe('ann@example.com [IP]');
  expect(() => new Redactor({ detect: ['emails'] })).toThrow('detect[0]');
});

test.each([
  [{ regions: ['UK'] }, /"UK" is not the ISO 3166 code .*: write "GB"/],
  [{ regions: ['de'] }, /write "DE"/],
  [{ regions: ['Germany'] }, /write one of two letters/],
  [{ detectors: ['names'] }, /expected a function, or/],
  [{ detect: [] }, /nothing to detect/],
])('the options %j are an error', (options, message) => {
  expect(() => new Redactor(options)).toThrow(message);
});

test('a reply that a callback of the default priority supplies is redacted, and so are the sources of a citation', async () => {
  const cited = {
    citationsContent: { content: [{ text: 'See' }], citations: [{ sourceContent: [{ text: 'bo@example.com' }] }] },
  };
  const { agent } = agentWith({ hooks: [new Redactor()] }, [new Error('down')]);
  const supply = (event) => {
    event.stopResponse = {
      message: { role: 'assistant', content: [{ text: 'Ask ann@example.com' }, cited] },
      stopReason: 'end_turn',
    };
  };
  agent.hooks.addCallback(AfterModelCallEvent, supply, { holdStream: false });
  const streamed = [];
  for await (const event of agent.stream('Go')) streamed.push(event);
  expect(streamed.at(-1).result.text).toContain('Ask [EMAIL]');
  expect(JSON.stringify([streamed, agent.messages])).not.toContain('@example');
});

test('reasoning that has no signature is redacted', async () => {
  const thought = (text) => ({ reasoningContent: { reasoningText: { text } } });
  const message = { role: 'assistant', content: [thought('Ask ann@example.com'), { text: 'ok' }] };
  const model = { modelId: 'm', provider: 'p', generate: async () => ({ message, stopReason: 'end_turn' }) };
  const { agent } = agentWith({ hooks: [new Redactor()], model }, []);
  await agent.invoke('Go');
  expect(agent.messages[1].content[0]).toEqual(thought('Ask [EMAIL]'));
});

const startingMessages = () => [
  { role: 'user', content: [{ text: 'I am ann@example.com' }] },
  {
    role: 'assistant',
    content: [{ text: 'Hi ann@example.com' }, { toolUse: { toolUseId: '1', name: 'read_file', input: {} } }],
  },
  { role: 'user', content: [{ toolResult: { toolUseId: '1', content: [{ json: { owner: 'bo@example.com' } }] } }] },
  { role: 'assistant', content: [{ text: 'Done' }] },
];

test.each(PLACES)('%s: starting messages are redacted before a store or the model gets them', async (where) => {
  const saved = [];
  const save = async ({ history }) => void saved.push(structuredClone(history));
  const store = { claim: async () => ({ history: undefined, pending: undefined, save, release: async () => {} }) };
  const { hooks = [], bus } = await place(where, new Redactor());
  const messages = startingMessages();
  const { agent, model } = agentWith({ bus, hooks: [...hooks, new SessionManager({ store })], messages }, ['ok']);
  await agent.invoke('Go');
  expect(saved[0][0].content).toEqual([{ text: 'I am [EMAIL]' }]);
  expect(JSON.stringify([saved, model.requests, agent.messages])).not.toContain('@example');
  expect(messages).toEqual(startingMessages());
});

test('a turn scans only what is new, also in messages that were put in by hand', async () => {
  const scanned = [];
  const note = (text) => {
    scanned.push(text);
    return [];
  };
  const hooks = [new Redactor({ detectors: [note] })];
  const { agent } = agentWith({ hooks, messages: startingMessages() }, ['one', 'two']);
  await agent.invoke('First');
  scanned.length = 0;
  agent.messages.push({ role: 'user', content: [{ text: 'Or cy@example.com' }] });
  await agent.invoke('Second');
  expect(new Set(scanned)).toEqual(new Set(['Or cy@example.com', 'Second', 'two']));
  expect(JSON.stringify(agent.messages)).not.toContain('@example');
});

test('a detector also reads the strings and keys of JSON', async () => {
  const names = async (text) => (text === 'Ann' ? [{ start: 0, end: 3, label: 'name' }] : []);
  const hooks = [new Redactor({ detect: [], detectors: [names] })];
  const { agent, results } = agentWith({ hooks }, [call('read_file'), 'ok'], { Ann: ['Ann', 'Bo'] });
  await agent.invoke('Go');
  expect(results()[0].content).toEqual([{ json: { '[NAME]': ['[NAME]', 'Bo'] } }]);
});

test.each([
  [undefined, 'it is undefined. Return a list'],
  [{ entities: [] }, 'it is an object'],
  [['Ann'], 'item 0 is a string, not { start, end, label }'],
  [[[0, 1]], 'item 0 is a list'],
  [[{ start: 'Ann', end: 3, label: 'name' }], 'item 0 needs a whole number as its start, and has a string'],
  [[{ start: 0, end: 1.5, label: 'name' }], 'item 0 needs a whole number as its end, and has 1.5'],
  [[{ start: -1, end: 2, label: 'name' }], 'item 0 starts at -1'],
  [[{ start: 2, end: 2, label: 'name' }], 'item 0 ends at 2, which is not after its start'],
  [[{ start: 0, end: 99, label: 'name' }], "item 0 ends at 99, but the text's length is 3"],
  [[{ start: 0, end: 3, type: 'name' }], 'item 0 needs a label'],
])('a detector that answers %j fails closed', async (answer, cause) => {
  const { agent, model } = agentWith({ hooks: [new Redactor({ detectors: [() => answer] })] }, ['ok']);
  await expect(agent.invoke('Ann')).rejects.toThrow(`detectors[0] gave an answer that can't be used: ${cause}`);
  expect(model.requests).toEqual([]);
});

describe.each([
  ['UTF-16', Buffer.from('\ufeffann@example.com', 'utf16le')],
  ['UTF-16 without a mark', Buffer.from('ann@example.com', 'utf16le')],
  ['Latin-1', Buffer.from('josé@example.com', 'latin1')],
])('a document in %s', (_encoding, bytes) => {
  const block = () => ({ document: { name: 'list', format: 'csv', source: { bytes: new Uint8Array(bytes) } } });

  test('is refused as input', async () => {
    const { agent, model } = agentWith({ hooks: [new Redactor()] }, ['ok']);
    expect(await agent.invoke([block()])).toMatchObject({
      stopReason: 'cancelled',
      text: expect.stringContaining('not UTF-8'),
    });
    expect([model.requests, agent.messages]).toEqual([[], []]);
  });

  test('is refused as a tool result', async () => {
    const { agent, said } = agentWith({ hooks: [new Redactor()] }, [call('read_file'), 'ok']);
    agent.hooks.addCallback(AfterToolCallEvent, ({ result }) => void result.content.push(block()), { priority: 1 });
    await agent.invoke('Go');
    expect(said()).toEqual([expect.stringContaining('not UTF-8')]);
  });

  test('gives way to the reason in an earlier message, so that the conversation can go on', async () => {
    const { agent, model } = agentWith({ hooks: [new Redactor()], messages: [{ role: 'user', content: [block()] }] }, [
      'ok',
    ]);
    await agent.invoke('Go');
    expect(model.requests[0].messages[0].content[0]).toEqual({ text: expect.stringContaining('not UTF-8') });
  });
});
