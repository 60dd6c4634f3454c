import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { LLMock } from '@copilotkit/aimock';
import { SetupError, textOf, toolUsesOf } from 'hookbus';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { OpenAICompatibleModel } from './openai-compatible-model.js';

const modelId = 'qwen3:8b';
const prompt = { role: 'user', content: [{ text: 'Add 1 and 2' }] };
const toolSpecs = [{ name: 'add', description: 'Adds', inputSchema: { type: 'object' } }];
const delta = (fields) => ({ choices: [{ index: 0, delta: fields }] });
const finish = (reason = 'stop') => ({ choices: [{ index: 0, delta: {}, finish_reason: reason }] });
const piece = (index, id, name, input) => delta({ tool_calls: [{ index, id, function: { name, arguments: input } }] });

beforeEach(() => {
  vi.stubEnv('OPENAI_BASE_URL', 'http://127.0.0.1:1/v1');
  vi.stubEnv('OPENAI_API_KEY', undefined);
});
afterEach(() => vi.unstubAllEnvs());

/** A server for the replies that aimock is too well-behaved to give. */
async function setUp(
  { chunks = [finish()], ending = 'end', status = 200, error, body = error && { error } },
  options = {},
) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ body: await json(request), headers: request.headers, response });
    response.writeHead(status, { 'content-type': body ? 'application/json' : 'text/event-stream' });
    const lines = chunks.map((chunk) => `data: ${typeof chunk === 'string' ? chunk : JSON.stringify(chunk)}\n\n`);
    response.write(body ? JSON.stringify(body) : lines.join(''), () => ending === 'drop' && response.destroy());
    if (ending === 'end') response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`;
  return { requests, stop, model: new OpenAICompatibleModel({ modelId, baseURL, ...options }) };
}

function ask(model, { messages = [prompt], signal = new AbortController().signal, onText = () => {} } = {}) {
  return model.generate({ messages, toolSpecs, systemPrompt: 'Be brief' }, { signal, onText });
}

const replyTo = async (chunks) => ask((await setUp({ chunks })).model);

test('a tool-using conversation against aimock, with only OPENAI_BASE_URL', async () => {
  const mock = new LLMock({ host: '127.0.0.1', port: 0 });
  mock.onToolResult('sum_1', { content: 'The sum of the two numbers is 3.' });
  mock.onMessage('Add 1 and 2', { toolCalls: [{ id: 'sum_1', name: 'add', arguments: '{"a":1,"b":2}' }] });
  vi.stubEnv('OPENAI_BASE_URL', `${await mock.start()}/v1`);
  onTestFinished(() => mock.stop());
  const model = new OpenAICompatibleModel({ modelId });

  const first = await ask(model);
  expect(first.stopReason).toBe('tool_use');
  expect(toolUsesOf(first.message)).toEqual([{ toolUseId: 'sum_1', name: 'add', input: { a: 1, b: 2 } }]);

  const answer = { role: 'user', content: [{ toolResult: { toolUseId: 'sum_1', content: [{ json: 3 }] } }] };
  const chunks = [];
  const second = await ask(model, { messages: [prompt, first.message, answer], onText: (text) => chunks.push(text) });
  expect([second.stopReason, textOf(second.message)]).toEqual(['end_turn', 'The sum of the two numbers is 3.']);
  expect(chunks.length).toBeGreaterThan(1);
  expect(chunks.join('')).toBe(textOf(second.message));
  expect(second.usage.outputTokens).toBeGreaterThan(0);
});

describe('requests', () => {
  test("carry the environment's key only to the environment's server", async () => {
    vi.stubEnv('OPENAI_API_KEY', 'for-another-server');
    const { model, requests } = await setUp({});
    await ask(model);
    vi.stubEnv('OPENAI_BASE_URL', `http://${requests[0].headers.host}/v1`);
    await ask(new OpenAICompatibleModel({ modelId: 'm' }));
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer none', 'Bearer for-another-server']);
  });

  test('carry the conversation, the tools, the options and the key', async () => {
    const { model, requests } = await setUp(
      {},
      { apiKey: 'dummy', maxTokens: 50, temperature: 0, params: { seed: 7 } },
    );
    const bytes = new Uint8Array([0, 255]);
    const input = { ...JSON.parse('{"__proto__":1}'), bytes };
    const content = [
      { text: 'See' },
      { toolResult: { toolUseId: 'f:0', status: 'error', content: [{ text: 'No' }, { json: null }] } },
      { image: { format: 'png', source: { bytes } } },
      { document: { name: 'a.pdf', format: 'pdf', source: { bytes } } },
      { cachePoint: { type: 'default' } },
    ];
    const calling = { role: 'assistant', content: [{ toolUse: { toolUseId: 'f:0', name: 'a.b', input } }] };
    await ask(model, { messages: [prompt, prompt, calling, { role: 'user', content }] });

    expect(requests[0].headers.authorization).toBe('Bearer dummy');
    expect(requests[0].body).toEqual({
      model: modelId,
      stream: true,
      stream_options: { include_usage: true },
      max_tokens: 50,
      temperature: 0,
      seed: 7,
      tools: [{ type: 'function', function: { name: 'add', description: 'Adds', parameters: { type: 'object' } } }],
      messages: [
        { role: 'system', content: 'Be brief' },
        { role: 'user', content: 'Add 1 and 2\n\nAdd 1 and 2' },
        {
          role: 'assistant',
          content: '',
          tool_calls: [
            { id: 'call_1', type: 'function', function: { name: 'a_b', arguments: '{"__proto__":1,"bytes":"AP8="}' } },
          ],
        },
        { role: 'tool', tool_call_id: 'call_1', content: 'Error: No\n\nnull' },
        {
          role: 'user',
          content: [
            { type: 'text', text: 'See' },
            { type: 'image_url', image_url: { url: 'data:image/png;base64,AP8=' } },
            { type: 'file', file: { filename: 'a.pdf', file_data: 'data:application/pdf;base64,AP8=' } },
          ],
        },
      ],
    });
  });

  const bytesOf = (text) => new Uint8Array(Buffer.from(text));
  const media = { format: 'png', source: { bytes: new Uint8Array(1) } };
  const note = (kind) => `[The ${kind} was left out: this model cannot read it here.]`;
  test.each([
    [{ video: media }, note('video')],
    [{ image: { format: 'png', source: { s3Location: {} } } }, note('image')],
    [{ image: { ...media, format: 'tiff' } }, note('image')],
    [{ document: { name: 'a', format: 'csv', source: { bytes: bytesOf('1,2') } } }, '[Document: a]\n1,2'],
    // No guard has read this one as text.
    [{ document: { name: 'a', format: 'docx', source: { bytes: bytesOf('secret') } } }, note('document')],
    [{ guardContent: { text: { text: 'Checked' } } }, 'Checked'],
    [{ citationsContent: { content: [{ text: 'Cited' }] } }, 'Cited'],
    [{ text: 'Cut \ud83d' }, 'Cut \ufffd'],
  ])('block %# is sent as text', async (block, content) => {
    const { model, requests } = await setUp({});
    await ask(model, { messages: [{ role: 'user', content: [block] }] });
    expect(requests[0].body.messages[1]).toEqual({ role: 'user', content });
  });

  test('one that is past the stated contextWindow is not sent, as Ollama would cut it in silence', async () => {
    const { model, requests } = await setUp({}, { contextWindow: 100 });
    const messages = [{ role: 'user', content: [{ text: 'word '.repeat(100) }] }];
    await expect(ask(model, { messages })).rejects.toMatchObject({ code: 'context_overflow' });
    expect(requests).toEqual([]);
    expect(await ask(model)).toMatchObject({ stopReason: 'end_turn' });
  });
});

describe('replies', () => {
  const [one, two] = ['{"n":1}', '{"n":2}'];
  test.each([
    ['interleaved', [piece(0, 'a', 'add', '{"n"'), piece(1, 'b', 'add', two), piece(0, undefined, undefined, ':1}')]],
    ['without ids', [piece(0, undefined, 'add', one), piece(1, '', 'add', two)]],
    ['with one id', [piece(0, 'a', 'add', one), piece(1, 'a', 'add', two)]],
    ['with one index', [piece(0, 'a', 'add', one), piece(0, 'b', 'add', ''), piece(0, null, null, two)]],
    ['with neither index nor id', [piece(undefined, undefined, 'add', one), piece(undefined, undefined, 'add', two)]],
    [
      'that repeat their name',
      [piece(0, 'a', 'add', ''), piece(0, 'a', 'add', one), piece(0, 'a', 'add', ''), piece(1, 'b', 'add', two)],
    ],
  ])('two calls %s are two calls', async (_, chunks) => {
    const { message, stopReason } = await replyTo([...chunks, finish()]);
    const calls = toolUsesOf(message);
    expect(calls).toMatchObject(
      [1, 2].map((n) => ({ toolUseId: expect.stringMatching(/./), name: 'add', input: { n } })),
    );
    expect(calls[0].toolUseId).not.toBe(calls[1].toolUseId);
    expect(stopReason).toBe('tool_use');
  });

  test('an input is exact or refused', async () => {
    const reply = await replyTo([piece(0, 'a', 'add', '{"n":9007199254740993}'), finish('tool_calls')]);
    expect(toolUsesOf(reply.message)[0].input).toEqual({});
    expect(reply.unreadableInputs).toEqual({ a: expect.stringContaining('too large') });
    await expect(replyTo([piece(0, 'a', 'add', { n: 1 }), finish()])).rejects.toThrow('not a string of JSON');
  });

  test.each([
    ['length', 'max_tokens'],
    ['content_filter', 'content_filtered'],
    ['tool_calls', 'end_turn'],
    ['eos', 'eos'],
  ])('text that ends with %s stops with %s', async (reason, stopReason) => {
    expect(await replyTo([delta({ content: 'Hi' }), finish(reason)])).toMatchObject({ stopReason });
  });

  test('reasoning and tool input are reported as they come, but not as text', async () => {
    const chunks = [delta({ reasoning_content: 'Hm' }), piece(0, 'a', 'add', '{}'), finish()];
    const [said, other] = [[], []];
    const listeners = { onText: (text) => said.push(text), onOtherOutput: (text) => other.push(text) };
    const { model } = await setUp({ chunks });
    await model.generate({ messages: [prompt], toolSpecs }, { signal: new AbortController().signal, ...listeners });
    expect([said, other]).toEqual([[], ['Hm', '{}']]);
  });

  test('a refusal is text', async () => {
    const { message, stopReason } = await replyTo([delta({ refusal: 'No' }), finish()]);
    expect([textOf(message), stopReason]).toEqual(['No', 'content_filtered']);
  });

  test('cached tokens are counted apart', async () => {
    const usage = { prompt_tokens: 10, completion_tokens: 2, prompt_tokens_details: { cached_tokens: 4 } };
    const reply = await replyTo([finish(), { usage }]);
    expect(reply.usage).toEqual({ inputTokens: 6, outputTokens: 2, cacheReadInputTokens: 4 });
  });

  test.each([
    [
      'leaves reasoning out of completion_tokens',
      { prompt_tokens: 20, completion_tokens: 5, total_tokens: 90 },
      20,
      70,
    ],
    ['counts cached tokens apart', { prompt_tokens: 3, prompt_tokens_details: { cached_tokens: 50 } }, 3, 0],
    ['sends what is no count', { prompt_tokens: -1, completion_tokens: 'many', total_tokens: null }, 0, 0],
  ])('of a server that %s have a usage that can be charged', async (_, usage, inputTokens, outputTokens) => {
    expect((await replyTo([finish(), { usage }])).usage).toMatchObject({ inputTokens, outputTokens });
  });

  test("in Magistral's lists of parts are read as reasoning and text, and go back in that form", async () => {
    const text = (words) => ({ type: 'text', text: words });
    const thinking = (words) => ({ type: 'thinking', thinking: [text(words)] });
    const contents = [[thinking('Let me')], [thinking(' add'), text('It ')], 'is 3'];
    const { model, requests } = await setUp({ chunks: [...contents.map((content) => delta({ content })), finish()] });
    const said = [];
    const { message } = await ask(model, { onText: (words) => said.push(words) });
    expect([said, textOf(message)]).toEqual([['It ', 'is 3'], 'It is 3']);
    await ask(model, { messages: [prompt, message, prompt] });
    const content = [thinking('Let me add'), text('It is 3')];
    expect(requests[1].body.messages[2]).toEqual({ role: 'assistant', content });
  });

  test.each([
    { content: { secret: 1 } },
    { content: [{ type: 'image_url', image_url: 'secret' }] },
    { tool_calls: { secret: 1 } },
    { tool_calls: [null] },
    { tool_calls: [{ function: { name: ['secret'] } }] },
  ])('with %j are a ModelError that does not quote them', async (fields) => {
    const error = await replyTo([delta(fields), finish()]).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: 'ModelError', code: 'rejected' });
    expect(error.message).not.toContain('secret');
  });

  test("can't be asked for several at once, as their pieces would be mixed", () => {
    expect(() => new OpenAICompatibleModel({ modelId, params: { n: 2 } })).toThrow('one reply');
  });
});

describe('errors', () => {
  test('an answer that is no stream points to the base URL, and is not worth a retry', async () => {
    const { model } = await setUp({ body: { error: 'Unexpected endpoint or method. Returning 200 anyway' } });
    await expect(ask(model)).rejects.toMatchObject({ code: 'rejected', message: expect.stringContaining('/v1') });
    await expect(replyTo([])).rejects.toMatchObject({ code: 'transient' });
  });

  test.each([
    [402, 'Insufficient Balance'],
    [400, 'Your credit balance is too low to access the API'],
  ])('%i %j points to the account, and not to the request', async (status, message) => {
    await expect(ask((await setUp({ status, error: { message } })).model)).rejects.toThrow('has no credit left');
  });

  test.each([
    [429, { message: 'Slow down' }, 'throttled'],
    [429, { message: 'No credit', code: 'insufficient_quota' }, 'rejected'],
    [503, { message: 'Loading model' }, 'transient'],
    [401, { message: 'Bad key' }, 'credentials'],
    [400, { message: 'API key not valid. Please pass a valid API key' }, 'credentials'],
    [429, { message: 'Request too large for gpt-4o on tokens per min (TPM): Limit 30000' }, 'context_overflow'],
    [413, { message: 'Request too large for m on tokens per minute', code: 'rate_limit_exceeded' }, 'context_overflow'],
    [429, { message: 'Request too large for m on output tokens per minute (OTPM)' }, 'throttled'],
    [404, { message: 'No such model' }, 'rejected'],
    [400, { message: 'Bad field' }, 'rejected'],
    [500, { message: 'image input is not supported' }, 'rejected'],
    [413, { message: 'Too much' }, 'context_overflow'],
    [400, { message: 'Too much', code: 'context_length_exceeded' }, 'context_overflow'],
    [400, { message: "This model's maximum context length is 4096 tokens" }, 'context_overflow'],
    [500, { message: 'the request exceeds the available context size' }, 'context_overflow'],
  ])('%i %j is %s, after one attempt', async (status, error, code) => {
    const { model, requests } = await setUp({ status, error });
    await expect(ask(model)).rejects.toMatchObject({
      name: 'ModelError',
      code,
      message: expect.stringContaining(error.message),
    });
    expect(requests).toHaveLength(1);
  });

  const gemini = 'The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)';
  test.each([
    ['LM Studio', { error: 'The number of tokens to keep from the initial prompt is greater than the context length' }],
    ['LM Studio', { error: 'Trying to keep the first 9000 tokens when context the overflows' }],
    ['LM Studio', { error: { message: 'The request exceeds the 64256-token context window' } }],
    ['Ollama', { error: { message: 'prompt too long; exceeded max context length by 17 tokens' } }],
    ['Ollama', { error: 'the input length exceeds the context length' }],
    ['vLLM', { object: 'error', message: "This model's maximum context length is 4096 tokens", code: 400 }],
    ['vLLM', { error: { message: "You passed 9000 input tokens. However, the model's context length is only 8192" } }],
    ['Gemini', [{ error: { code: 400, message: gemini, status: 'INVALID_ARGUMENT' } }]],
    ['Kimi', { error: { message: 'Your request exceeded model token limit: 262144' } }],
    ['a proxy', 'Input is too long'],
  ])("an overflow in %s's words is context_overflow (%#)", async (_, body) => {
    await expect(ask((await setUp({ status: 400, body })).model)).rejects.toMatchObject({ code: 'context_overflow' });
  });

  test.each([
    [[{ error: { message: 'Bad seed' } }]],
    [{ message: 'Bad seed' }],
    [{ detail: 'Bad seed' }],
    ['Bad seed'],
  ])('the body %j is quoted', async (body) => {
    await expect(ask((await setUp({ status: 400, body })).model)).rejects.toThrow('Bad seed');
  });

  const begun = delta({ content: 'Hel' });
  test.each([
    ['ends early', { chunks: [begun, '[DONE]'] }, 'transient'],
    ['loses its connection', { chunks: [begun], ending: 'drop' }, 'transient'],
    ['is given up', { chunks: [begun, finish('abort')] }, 'transient'],
    ['holds a server error', { chunks: [begun, { error: { message: 'Oops' } }] }, 'transient'],
    ['holds a throttle', { chunks: [begun, { error: { message: 'Slow down', code: 429 } }] }, 'throttled'],
    ['holds a refusal', { chunks: [{ error: { message: 'Bad', type: 'invalid_request_error' } }] }, 'rejected'],
  ])('a stream that %s is an error', async (_, reply, code) => {
    await expect(ask((await setUp(reply)).model)).rejects.toMatchObject({ code });
  });

  test('a chunk that is not JSON is neither quoted nor logged', async () => {
    const log = vi.spyOn(console, 'error');
    onTestFinished(() => log.mockRestore());
    await expect(replyTo(['secret'])).rejects.toMatchObject({
      code: 'transient',
      message: expect.not.stringContaining('secret'),
    });
    expect(log).not.toHaveBeenCalled();
  });

  test('a stall meets the idle limit', async () => {
    const { model } = await setUp({ chunks: [begun], ending: 'stall' }, { idleTimeoutMs: 300 });
    await expect(ask(model)).rejects.toMatchObject({ code: 'transient', message: expect.stringContaining('300 ms') });
  });

  test("an abort rejects with the signal's reason, and hangs up", async () => {
    const { model, requests } = await setUp({ chunks: [begun], ending: 'stall' });
    const caller = new AbortController();
    await expect(ask(model, { signal: caller.signal, onText: () => caller.abort('enough') })).rejects.toBe('enough');
    await expect.poll(() => requests[0].response.destroyed).toBe(true);
  });

  test('nobody listening names the address and the cause', async () => {
    const { model, stop } = await setUp({});
    stop();
    await expect(ask(model)).rejects.toThrow(
      /at http:\/\/127\.0\.0\.1:\d+ .*ECONNREFUSED.*Check that the server is running/,
    );
  });

  test.each([
    ['', 'has no server and no key'],
    ['localhost:11434', 'OPENAI_BASE_URL is not valid'],
    ['http://me:dummy@127.0.0.1:1/v1', 'holds credentials'],
  ])('OPENAI_BASE_URL="%s" is a set-up error', (url, words) => {
    vi.stubEnv('OPENAI_BASE_URL', url);
    expect(() => new OpenAICompatibleModel({ modelId })).toThrow(SetupError);
    expect(() => new OpenAICompatibleModel({ modelId })).toThrow(words);
  });
});
