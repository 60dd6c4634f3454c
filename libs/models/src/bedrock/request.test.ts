import { isDeepStrictEqual } from 'node:util';
import { BedrockRuntimeClient, ConverseStreamCommand } from '@aws-sdk/client-bedrock-runtime';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startBedrockFake } from '../../../../test/support/bedrock-fake.js';
import { BedrockModel } from './bedrock-model.js';

const CLAUDE = 'us.anthropic.claude-sonnet-4-20250514-v1:0';
const LLAMA = 'meta.llama3-3-70b-instruct-v1:0';

const blocks = (content) => content.map((block) => (typeof block === 'string' ? { text: block } : block));
const user = (...content) => ({ role: 'user', content: blocks(content) });
const assistant = (...content) => ({ role: 'assistant', content: blocks(content) });
const call = (toolUseId = 't1', name = 'add', input = {}) => ({ toolUse: { toolUseId, name, input } });
const result = (toolUseId = 't1', fields = {}) => ({ toolResult: { toolUseId, content: [{ text: '3' }], ...fields } });
const pair = (fields) => [user('Hi'), assistant(call()), user(result('t1', fields))];
const pdf = (name) => ({ document: { name, format: 'pdf', source: { bytes: new Uint8Array([1]) } } });
const image = (format, bytes = Buffer.from('\x89PNG', 'latin1')) => ({
  image: { format, source: { bytes: new Uint8Array(bytes) } },
});
const file = (format, bytes) => ({
  document: { name: 'a', format, source: { bytes: new Uint8Array(Buffer.from(bytes)) } },
});
const thought = (signature) => ({ reasoningContent: { reasoningText: { text: 'Hm', signature } } });
const reasoned = (...content) => [user('Hi'), assistant(...content), user('Well?')];
const point = { cachePoint: { type: 'default' } };
const add = { name: 'add', description: 'Adds', inputSchema: { type: 'object' } };

let fake;
let clientConfig;
beforeAll(async () => {
  fake = await startBedrockFake(Array(500).fill('ok'));
  clientConfig = { endpoint: fake.url, credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' } };
});
afterAll(() => fake.stop());

/** What reached the fake, which accepted it. */
async function send({ modelId = CLAUDE, toolSpecs = [add], cache, ...request }) {
  const options = { signal: new AbortController().signal, onText() {} };
  await new BedrockModel({ modelId, clientConfig, cache }).generate({ toolSpecs, ...request }, options);
  return fake.requests.at(-1);
}

function sendAsIs({ modelId = CLAUDE, toolSpecs = [add], messages, systemPrompt }) {
  const tools = toolSpecs.map((spec) => ({ toolSpec: { ...spec, inputSchema: { json: spec.inputSchema } } }));
  const system = systemPrompt === undefined ? undefined : [{ text: systemPrompt }];
  const input = { modelId, messages, system, toolConfig: tools.length > 0 ? { tools } : undefined };
  return new BedrockRuntimeClient(clientConfig).send(new ConverseStreamCommand(input));
}

test.each([
  ['start with a user', { messages: [assistant('Hello'), user('Hi')] }],
  ['end with a user', { messages: [user('Hi'), assistant('Hello')] }],
  ['alternate', { messages: [user('Hi'), user('Again')] }],
  ['must come first', { messages: [user('Hi'), assistant(call()), user('Note', result())] }],
  ['text field is blank', { messages: [user('Hi', ' \n')] }],
  ['text field is blank', { messages: [user('Hi')], systemPrompt: ' ' }],
  ['text field is blank', { messages: pair({ content: [{ text: '' }] }) }],
  ['content field is empty', { messages: [user('Hi'), assistant(), user('Again')] }],
  ['empty when status is error', { messages: pair({ status: 'error', content: [] }) }],
  ['json must be a JSON object', { messages: pair({ content: [{ json: [1] }] }) }],
  ['exactly one key', { messages: pair({ content: [{ json: null }] }) }],
  ['status field', { messages: pair({ status: 'success' }), modelId: LLAMA }],
  ['toolConfig field must be defined', { messages: pair(), toolSpecs: [] }],
  ['toolUse.name', { messages: [user('Hi'), assistant(call('t1', 'multi tool.use')), user(result())] }],
  ['toolUse.name', { messages: [user('Hi'), assistant(call('t1', '')), user(result())] }],
  ['toolUse.toolUseId', { messages: [user('Hi'), assistant(call('add #0')), user(result('add #0'))] }],
  ['ids must be unique', { messages: [...pair(), assistant(call()), user(result())] }],
  ['description must not be empty', { messages: [user('Hi')], toolSpecs: [{ ...add, description: '' }] }],
  ['type must be object', { messages: [user('Hi')], toolSpecs: [{ ...add, inputSchema: {} }] }],
  ['text block must be included', { messages: [user(pdf('report'))] }],
  ['illegal characters', { messages: [user('Read', pdf('report.pdf'))] }],
  ['duplicate document names', { messages: [user('Read', pdf('report'), pdf('report'))] }],
  ['signature', { messages: reasoned(thought(), 'Hello') }],
  ['cannot be `thinking`', { messages: reasoned(thought('signed')) }],
  ['cannot contain reasoning', { messages: reasoned(thought(), 'Hello'), modelId: 'us.deepseek.r1-v1:0' }],
  ['cannot contain reasoning', { messages: [user(thought('signed'), 'Hi')] }],
  ['in the same turn', { messages: [...pair().slice(0, 2), user(result(), 'More')], modelId: LLAMA }],
  ['in the same turn', { messages: [user('Hi'), assistant('Well', call()), user(result())], modelId: LLAMA }],
  ['image content block', { messages: pair({ content: [image('png')] }), modelId: LLAMA }],
  ['Only a user', { messages: reasoned(image('png')) }],
  ['Too many images', { messages: [user(...Array(21).fill(image('png')))] }],
  ['more than 5 documents', { messages: [user('Read', ...'abcdef'.split('').map(pdf))] }],
  ['image.format', { messages: [user(image('svg', Buffer.from('<svg/>')))] }],
  ['media type', { messages: [user(image('jpeg'))] }],
  ['Could not process', { messages: [user(image('png', []))] }],
  ['5 MB maximum', { messages: [user(image('png', new Uint8Array(4_000_000)))] }],
  ['document.format', { messages: [user('Read', file('json', '{}'))] }],
  ['video or audio', { messages: [user({ video: image('mp4').image })] }],
  ['maximum of 4', { messages: [user(...Array(5).fill(['Hi', point]).flat())] }],
  ['maximum of 4', { messages: [user(...Array(5).fill(['Hi', point]).flat())], systemPrompt: 'Hi', cache: true }],
  ['nothing available to cache', { messages: [user(point, 'Hi')] }],
  ['prompt caching', { messages: [user('Hi', point)], modelId: LLAMA, cache: true }],
  ['surrogate', { messages: [user('Hi \ud83d')], systemPrompt: '\udc00', modelId: 'anthropic.claude-opus-5-5' }],
])('the fake refuses request %# as it is (%s), and accepts it from BedrockModel', async (problem, request) => {
  const before = structuredClone(request);
  await expect(sendAsIs(request)).rejects.toThrow(problem);
  await send(request);
  expect(isDeepStrictEqual(request, before)).toBe(true);
});

test.each([
  ['exactly one toolResult', [user('Hi'), assistant(call()), user('No result')]],
  ['exactly one toolResult', [user('Hi'), assistant(call()), user(result(), result())]],
  ['exactly one toolResult', [user(result())]],
  ['input must be a JSON object', [user('Hi'), assistant(call('t1', 'add', 'text')), user(result())]],
])('the fake refuses broken history %# (%s)', async (problem, messages) => {
  await expect(sendAsIs({ messages })).rejects.toThrow(problem);
});

test('merges neighbours in order, with tool results first', async () => {
  const sent = await send({ messages: [user('a'), assistant(''), user('b'), assistant(call()), user('c', result())] });
  expect(sent.messages).toEqual([user('a', 'b'), assistant(call()), user(result(), 'c')]);
});

test('converts what it can, and says what it has left out', async () => {
  const { messages } = await send({ messages: [user(image('jpg'), file('json', '{}'), file('zip', 'PK'))] });
  expect(messages[0].content).toEqual([
    { image: { format: 'png', source: { bytes: 'iVBORw==' } } },
    { document: { name: 'a', format: 'txt', source: { bytes: 'e30=' } } },
    { text: '[The document was left out: this model cannot read it here.]' },
  ]);
});

test.each([
  [CLAUDE, true, [point], point],
  [CLAUDE, '1h', [{ cachePoint: { type: 'default', ttl: '1h' } }], { cachePoint: { type: 'default', ttl: '1h' } }],
  ['us.amazon.nova-pro-v1:0', true, [], point],
])('%s with cache: %s gets its cache points', async (modelId, cache, afterTools, last) => {
  const sent = await send({ modelId, cache, systemPrompt: 'Be brief', messages: reasoned('Hello') });
  expect(sent.toolConfig.tools.slice(1)).toEqual(afterTools);
  expect(sent.system).toEqual([{ text: 'Be brief' }, last]);
  expect(sent.messages).toEqual([user('Hi'), assistant('Hello'), user('Well?', last)]);
});

test('offers none of the hidden tools', async () => {
  const { toolConfig } = await send({ messages: pair(), toolSpecs: [] });
  expect(toolConfig.tools.map(({ toolSpec }) => toolSpec.name)).toEqual(['no_tools_available']);
  expect(await send({ messages: [user('Hi')], toolSpecs: [] })).not.toHaveProperty('toolConfig');
});

test.each([
  [CLAUDE, { status: 'error', content: [{ text: 'No' }] }],
  ['us.amazon.nova-pro-v1:0', { status: 'error', content: [{ text: 'No' }] }],
  [LLAMA, { content: [{ text: 'Error: No' }] }],
])('%s can tell that a result is an error', async (modelId, fields) => {
  const sent = await send({ modelId, messages: pair({ status: 'error', content: [{ text: 'No' }] }) });
  expect(sent.messages).toEqual(pair(fields));
});

test('bytes, __proto__, null and broken surrogate pairs arrive', async () => {
  const json = JSON.parse('{"__proto__":{"a":null},"list":[null,[]],"half":"\\ud800"}');
  const bytes = new Uint8Array([9, 0, 255, 9]).subarray(1, 3);
  const content = [{ json }, { json: [json, bytes] }, { image: { format: 'png', source: { bytes } } }];
  const sent = await send({
    messages: [user('Hi'), assistant(call('t1', 'add', json)), user(result('t1', { content }))],
  });
  expect(JSON.stringify(sent.messages[1].content[0].toolUse.input)).toBe(JSON.stringify(json));
  expect(JSON.stringify(sent.messages[2].content[0].toolResult.content)).toBe(
    JSON.stringify([
      { json },
      { text: JSON.stringify([json, 'AP8=']) },
      { image: { format: 'png', source: { bytes: 'AP8=' } } },
    ]),
  );
});

test('any conversation with whole tool pairs is accepted, and loses no call', async () => {
  const texts = fc.array(fc.constantFrom('', ' ', 'text'), { maxLength: 2 });
  const plain = fc.tuple(fc.constantFrom(user, assistant), texts).map(([role, content]) => [role(...content)]);
  const ids = fc.uniqueArray(fc.constantFrom('a', 'call_1', 'call_2', 'f:0', 'x'.repeat(65)), { minLength: 1 });
  const outcome = fc.record({
    status: fc.constantFrom('success', 'error'),
    content: fc.array(fc.oneof(fc.record({ text: fc.string() }), fc.record({ json: fc.jsonValue() })), {
      maxLength: 2,
    }),
  });
  const batch = fc
    .tuple(ids, fc.string({ maxLength: 70, size: 'max' }), texts, outcome)
    .map(([all, name, said, fields]) => [
      assistant(...said, ...all.map((id) => call(id, name))),
      user(...said, ...all.map((id) => result(id, fields))),
    ]);
  const countCalls = (messages) => messages.flatMap(({ content }) => content).filter((block) => block.toolUse).length;
  await fc.assert(
    fc.asyncProperty(fc.array(fc.oneof(plain, batch)), fc.constantFrom(CLAUDE, LLAMA), async (steps, modelId) => {
      const sent = await send({ modelId, messages: steps.flat(), toolSpecs: [] });
      expect(countCalls(sent.messages)).toBe(countCalls(steps.flat()));
    }),
    { seed: 1, numRuns: 100 },
  );
});
