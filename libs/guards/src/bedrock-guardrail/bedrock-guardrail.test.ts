import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { BeforeInvocationEvent } from 'hookbus';
import { describe, expect, onTestFinished, test } from 'vitest';
import { agentWith, call, PLACES, useNats } from '../../test/rig.js';
import { BedrockGuardrail } from './bedrock-guardrail.js';

const { place } = useNats();

const masking = { sensitiveInformationPolicy: { piiEntities: [{ type: 'NAME', match: 'Ann', action: 'ANONYMIZED' }] } };
const blocking = { topicPolicy: { topics: [{ name: 'Arson', type: 'DENY', action: 'BLOCKED' }] } };
const intervened = (assessment, texts) => ({
  action: 'GUARDRAIL_INTERVENED',
  assessments: [assessment],
  outputs: texts.map((text) => ({ text })),
});

/** Blocks "arson" and masks "Ann". */
function assess(texts) {
  const masks = texts.join().includes('Ann');
  if (texts.join().includes('arson')) return intervened({ ...(masks && masking), ...blocking }, ['Sorry, no.']);
  if (masks)
    return intervened(
      masking,
      texts.map((text) => text.replaceAll('Ann', '{NAME}')),
    );
  return { action: 'NONE', assessments: [], outputs: [] };
}

async function guardrailOnFake(options = {}, respond = assess, status = 200) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { source, content } = await json(request);
    const texts = content.map(({ text }) => text.text);
    requests.push({ path: request.url, source, texts });
    if (texts.join('').length > 25_000) {
      response.writeHead(400, { 'x-amzn-errortype': 'ValidationException' }).end('{"message":"Input is too long"}');
      return;
    }
    const body = respond(texts);
    if (body) response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const clientConfig = {
    endpoint: `http://127.0.0.1:${server.address().port}`,
    credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
  };
  return {
    requests,
    guardrail: new BedrockGuardrail({ guardrailId: 'g1', guardrailVersion: '2', clientConfig, ...options }),
  };
}

describe.each(PLACES)('%s', (where) => {
  test('input, tool results and output are masked', async () => {
    const { guardrail, requests } = await guardrailOnFake({ on: ['input', 'output', 'toolResults'] });
    const { agent, said } = agentWith(await place(where, guardrail), [call('read_file'), 'Hi Ann'], { owner: 'Ann' });
    const { text } = await agent.invoke([{ text: 'Hello' }, { text: 'I am Ann' }]);
    expect(agent.messages[0].content).toEqual([{ text: 'Hello' }, { text: 'I am {NAME}' }]);
    expect([...said(), text]).toEqual(['{"owner":"{NAME}"}', 'Hi {NAME}']);
    expect(requests.map(({ source }) => source)).toEqual(['INPUT', 'INPUT', 'OUTPUT']);
    expect(requests[0].path).toBe('/guardrail/g1/version/2/apply');
  });

  test('blocked input and output stay out of the conversation', async () => {
    const { guardrail } = await guardrailOnFake();
    const { agent, model } = agentWith(await place(where, guardrail), ['Try arson']);
    expect(await agent.invoke('Ann likes arson')).toMatchObject({ stopReason: 'cancelled', text: 'Sorry, no.' });
    expect(model.requests).toEqual([]);
    expect(await agent.invoke('Ideas?')).toMatchObject({ stopReason: 'cancelled', text: 'Sorry, no.' });
    expect(JSON.stringify(agent.messages)).not.toContain('arson');
  });
});

describe('text past the quota of one request', () => {
  test.each([
    ['words', 'Hello Ann, how are you? '.repeat(4000)],
    ['one word, with a name across the cut', `${'x'.repeat(24_999)}Ann${'😀'.repeat(30_000)}Ann`],
    ['mostly space', `Ann${' '.repeat(60_000)}Ann\n`],
  ])('is masked whole, and nothing else changes: %s', async (_, text) => {
    const trimming = (texts) => assess(texts.map((each) => each.trim()));
    const { guardrail, requests } = await guardrailOnFake({ on: ['input'] }, trimming);
    const { agent } = agentWith({ hooks: [guardrail] }, ['ok']);
    await agent.invoke([{ text: 'Ann' }, { text }, { text: 'Bye Ann' }]);
    const expected = ['{NAME}', text.replaceAll('Ann', '{NAME}'), 'Bye {NAME}'];
    expect(agent.messages[0].content.map((block) => block.text)).toEqual(expected);
    expect(requests.flatMap(({ texts }) => texts).filter((each) => /\p{Surrogate}/u.test(each))).toEqual([]);
  });

  test.each([
    ['across a cut', [`${'x'.repeat(24_998)}arson${'x'.repeat(9000)}`]],
    ['at the end', [`${'word '.repeat(20_000)}arson`]],
    ['in the last of many texts', [...Array(40).fill('x'.repeat(900)), 'arson']],
  ])('is blocked for a word %s', async (_, texts) => {
    const { agent } = agentWith({ hooks: [(await guardrailOnFake()).guardrail] }, ['ok']);
    expect(await agent.invoke(texts.map((text) => ({ text })))).toMatchObject({ text: 'Sorry, no.' });
  });
});

test('a later callback cannot lift a block', async () => {
  const { agent } = agentWith({ hooks: [(await guardrailOnFake()).guardrail] }, ['ok']);
  agent.hooks.addCallback(BeforeInvocationEvent, (event) => (event.cancel = false), { priority: 9999 });
  expect((await agent.invoke('arson')).cancelledBy).toEqual({ service: 'bedrock-guardrail', hook: 'input-veto' });
});

test.each([
  [['toolResults'], 'Sorry, no.'],
  [undefined, 'arson'],
])('with on: %j, a forbidden tool result reaches the model as %j', async (on, result) => {
  const { agent, said } = agentWith(
    { hooks: [(await guardrailOnFake({ on })).guardrail] },
    [call('read_file'), 'ok'],
    'arson',
  );
  await agent.invoke('Go');
  expect(said()).toEqual([result]);
});

test('an intervention without findings blocks', async () => {
  const { guardrail } = await guardrailOnFake({}, () => intervened({}, []));
  expect((await agentWith({ hooks: [guardrail] }, ['ok']).agent.invoke('Go')).stopReason).toBe('cancelled');
});

test.each([
  [{ message: 'Not yours' }, 403, /g1 \(Not yours\).*bedrock:ApplyGuardrail/],
  [{}, 200, /unknown action/],
  [intervened(masking, []), 200, /0 masked texts for 1/],
  [undefined, 200, /300/],
])('the answer %j fails closed', async (body, status, message) => {
  const { guardrail } = await guardrailOnFake(body ? {} : { timeoutMs: 300 }, () => body, status);
  const { agent, model } = agentWith({ hooks: [guardrail] }, ['ok']);
  await expect(agent.invoke('Go')).rejects.toThrow(message);
  expect(model.requests).toEqual([]);
});

describe.each(PLACES)('%s, with stream: true', (where) => {
  async function streamThrough(chunks) {
    const { guardrail } = await guardrailOnFake({ on: ['output'], stream: true });
    const read = [];
    let hasRead;
    const firstRead = new Promise((resolve) => (hasRead = resolve));
    // The model goes on only once the caller has read something.
    async function generate(_request, { onText }) {
      onText(chunks[0]);
      await firstRead;
      onText(chunks[1]);
      return { message: { role: 'assistant', content: [{ text: chunks.join('') }] }, stopReason: 'end_turn' };
    }
    const { agent } = agentWith(
      { ...(await place(where, guardrail)), model: { modelId: 'm', provider: 'p', generate } },
      [],
    );
    let result;
    for await (const event of agent.stream('Go')) {
      if (event.type === 'text') hasRead(read.push(event.text));
      result = event.result;
    }
    return { read: read.join(''), result, agent };
  }

  test('each sentence is masked as it comes', async () => {
    const { read, result } = await streamThrough(['Hi Ann. Bye A', 'nn.\n']);
    expect([read, result.text]).toEqual(Array(2).fill('Hi {NAME}. Bye {NAME}.\n'));
  });

  test('a blocked sentence ends the reply', async () => {
    const { read, result, agent } = await streamThrough(['Sure. Try ar', 'son. Or not.']);
    expect(result).toMatchObject({ stopReason: 'cancelled', text: 'Sorry, no.' });
    expect(JSON.stringify([read, agent.messages])).not.toMatch(/Try|Or not/);
  });
});

test('a document that is not UTF-8 is refused', async () => {
  const { agent } = agentWith({ hooks: [(await guardrailOnFake()).guardrail] }, ['ok']);
  const document = { name: 'a', format: 'txt', source: { bytes: new Uint8Array(Buffer.from('arson', 'utf16le')) } };
  expect((await agent.invoke([{ document }])).text).toContain('not UTF-8');
});
