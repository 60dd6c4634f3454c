import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LLMock } from '@copilotkit/aimock';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { SetupError, textOf, toolUsesOf } from 'hookbus';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startBedrockFake } from '../../../../test/support/bedrock-fake.js';
import { BedrockModel } from './bedrock-model.js';

const modelId = 'us.anthropic.claude-sonnet-4-20250514-v1:0';
const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' };
const prompt = { role: 'user', content: [{ text: 'Add 1 and 2' }] };
const toolSpecs = [{ name: 'add', description: 'Adds', inputSchema: { type: 'object' } }];
const delta = (fields, contentBlockIndex = 0) => ({ contentBlockDelta: { contentBlockIndex, delta: fields } });
const begun = [{ messageStart: { role: 'assistant' } }, delta({ text: 'Hel' })];
const stop = { messageStop: { stopReason: 'end_turn' } };

afterEach(() => vi.unstubAllEnvs());

async function setUp(replies, options = {}) {
  const fake = await startBedrockFake(replies);
  onTestFinished(() => fake.stop());
  return { fake, model: new BedrockModel({ modelId, clientConfig: { endpoint: fake.url, credentials }, ...options }) };
}

function ask(model, { messages = [prompt], signal = new AbortController().signal, onText = () => {} } = {}) {
  return model.generate({ messages, toolSpecs, systemPrompt: 'Be brief' }, { signal, onText });
}

async function expectToolConversation(model) {
  const first = await ask(model);
  const [{ toolUseId, ...call }] = toolUsesOf(first.message);
  expect([first.stopReason, call]).toEqual(['tool_use', { name: 'add', input: { a: 1, b: 2 } }]);

  const answer = {
    role: 'user',
    content: [{ toolResult: { toolUseId, status: 'success', content: [{ text: '3' }] } }],
  };
  const chunks = [];
  const second = await ask(model, { messages: [prompt, first.message, answer], onText: (text) => chunks.push(text) });
  expect([second.stopReason, textOf(second.message)]).toEqual(['end_turn', 'The sum of the two numbers is 3.']);
  expect(chunks.length).toBeGreaterThan(1);
  expect(chunks.join('')).toBe(textOf(second.message));
}

describe('a tool-using conversation', () => {
  test('against aimock', async () => {
    const mock = new LLMock({ host: '127.0.0.1', port: 0 });
    mock.onToolResult('sum_1', { content: 'The sum of the two numbers is 3.' });
    mock.onMessage('Add 1 and 2', { toolCalls: [{ id: 'sum_1', name: 'add', arguments: '{"a":1,"b":2}' }] });
    const endpoint = await mock.start();
    onTestFinished(() => mock.stop());
    const clientConfig = { endpoint, credentials, requestHandler: new NodeHttpHandler() };
    await expectToolConversation(new BedrockModel({ modelId, clientConfig }));
  });

  test('against the strict fake', async () => {
    const { fake, model } = await setUp(
      [{ toolUses: [{ name: 'add', input: { a: 1, b: 2 } }] }, 'The sum of the two numbers is 3.'],
      { maxTokens: 50, temperature: 0, params: { inferenceConfig: { topP: 0.5 }, requestMetadata: { team: 'a' } } },
    );
    await expectToolConversation(model);
    expect(fake.requests[0]).toEqual({
      modelId,
      messages: [prompt],
      system: [{ text: 'Be brief' }],
      toolConfig: {
        tools: [{ toolSpec: { name: 'add', description: 'Adds', inputSchema: { json: { type: 'object' } } } }],
      },
      inferenceConfig: { maxTokens: 50, temperature: 0, topP: 0.5 },
      requestMetadata: { team: 'a' },
    });
    await expect.poll(fake.openConnections).toBe(0);
  });
});

describe('replies', () => {
  test('reasoning is not streamed, and goes back unchanged', async () => {
    const usage = { inputTokens: 1, outputTokens: 2, cacheReadInputTokens: 3 };
    const events = [
      ...[{ text: ' Let me ' }, { text: 'think' }, { signature: 'sig' }].map((part) =>
        delta({ reasoningContent: part }),
      ),
      delta({ reasoningContent: { redactedContent: 'AP8=' } }, 1),
      delta({ text: 'Three' }, 2),
      stop,
      { metadata: { usage: { ...usage, totalTokens: 6 } } },
    ];
    const { fake, model } = await setUp([{ events }, 'ok']);
    const onText = vi.fn();
    const reply = await ask(model, { onText });
    const content = (redactedContent) => [
      { reasoningContent: { reasoningText: { text: ' Let me think', signature: 'sig' } } },
      { reasoningContent: { redactedContent } },
      { text: 'Three' },
    ];
    expect(reply.message.content).toStrictEqual(content(new Uint8Array([0, 255])));
    expect([reply.usage, onText.mock.calls]).toEqual([usage, [['Three']]]);
    await ask(model, { messages: [prompt, reply.message, prompt] });
    expect(fake.requests[1].messages[1].content).toEqual(content('AP8='));
  });

  test('empty input is {}, unreadable input is reported, and end_turn beside calls is tool_use', async () => {
    const inputs = { empty: '', proto: '{"__proto__":1}', big: '{"n":9007199254740993}', list: '[1]' };
    const toolUses = Object.entries(inputs).map(([toolUseId, input]) => ({ name: 'add', toolUseId, input }));
    const reply = await ask((await setUp([{ toolUses, stopReason: 'end_turn' }])).model);
    expect(JSON.stringify(toolUsesOf(reply.message).map((call) => call.input))).toBe('[{},{"__proto__":1},{},{}]');
    expect([reply.stopReason, Object.keys(reply.unreadableInputs)]).toEqual(['tool_use', ['big', 'list']]);
  });

  test.each(['{"a":', ''])('a call that max_tokens cut off at "%s" is unreadable', async (input) => {
    const { model } = await setUp([{ toolUses: [{ name: 'add', toolUseId: 't1', input }], stopReason: 'max_tokens' }]);
    expect(await ask(model)).toMatchObject({
      stopReason: 'max_tokens',
      unreadableInputs: { t1: expect.stringContaining('cut off') },
    });
  });

  test.each(['guardrail_intervened', 'content_filtered'])('passes on %s', async (stopReason) => {
    expect(await ask((await setUp([{ stopReason }])).model)).toMatchObject({ stopReason, message: { content: [] } });
  });

  test.each([
    ['malformed_tool_use', 'transient'],
    ['malformed_model_output', 'transient'],
    ['model_context_window_exceeded', 'context_overflow'],
  ])('a stop for %s is the error %s, with what it cost', async (stopReason, code) => {
    const { model } = await setUp([{ text: 'Half', stopReason }]);
    await expect(ask(model)).rejects.toMatchObject({ code, usage: { inputTokens: 10, outputTokens: 5 } });
  });

  test('an image is refused, not dropped', async () => {
    const image = { contentBlockStart: { contentBlockIndex: 0, start: { image: { format: 'png' } } } };
    await expect(ask((await setUp([{ events: [image, stop] }])).model)).rejects.toThrow('replied with an image');
  });
});

describe('errors', () => {
  test.each([
    [429, 'ThrottlingException', 'Too many tokens, please wait before trying again.', 'throttled'],
    [400, 'ServiceQuotaExceededException', 'Over quota', 'throttled'],
    [429, 'ModelNotReadyException', 'Not ready', 'transient'],
    [408, 'ModelTimeoutException', 'Too slow', 'transient'],
    [500, 'InternalServerException', 'Oops', 'transient'],
    [503, 'ServiceUnavailableException', 'Busy', 'transient'],
    [400, 'ValidationException', 'Input is too long for requested model.', 'context_overflow'],
    [400, 'ValidationException', 'input length and `max_tokens` exceed context limit: 9 + 9 > 9', 'context_overflow'],
    [400, 'ValidationException', 'The provided model identifier is invalid.', 'rejected'],
    [404, 'ResourceNotFoundException', 'No such model', 'rejected'],
    [403, 'AccessDeniedException', 'Not allowed', 'credentials'],
    [403, 'ExpiredTokenException', 'Expired', 'credentials'],
  ])('%i %s (%s) is %s, after one attempt', async (status, type, message, code) => {
    const { fake, model } = await setUp([{ error: { status, type, message } }, 'A retry']);
    const error = await ask(model).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: 'ModelError', code, cause: { name: type } });
    expect(error.message).toContain(modelId);
    expect(error.message).toContain(message.slice(0, -1));
    expect(fake.requests).toHaveLength(1);
  });

  test.each([
    ['throttlingException', 'Slow down', 'throttled'],
    ['modelStreamErrorException', 'Broke', 'transient'],
    ['serviceUnavailableException', 'Busy', 'transient'],
    ['validationException', 'Prompt is too long', 'context_overflow'],
    ['validationException', 'Bad', 'rejected'],
  ])('%s (%s) inside the stream is %s', async (type, message, code) => {
    const error = { [type]: { message } };
    const { model } = await setUp([{ events: [...begun, error] }, { events: [error] }]);
    await expect(ask(model)).rejects.toMatchObject({ code });
    await expect(ask(model)).rejects.toMatchObject({ code });
  });

  test.each([
    ['ends early', { events: begun }],
    ['is empty', { events: [] }],
    ['loses its connection', { events: begun, ending: 'drop' }],
  ])('a stream that %s is transient', async (_, reply) => {
    await expect(ask((await setUp([reply])).model)).rejects.toMatchObject({ code: 'transient' });
  });

  test.each([
    ['before it answers', () => new Promise(() => {})],
    ['in mid-stream', { events: begun, ending: 'stall' }],
  ])('a server that stalls %s meets the idle limit', async (_, reply) => {
    const { fake, model } = await setUp([reply], { idleTimeoutMs: 300 });
    await expect(ask(model)).rejects.toMatchObject({ code: 'transient', message: expect.stringContaining('300 ms') });
    await expect.poll(fake.openConnections).toBe(0);
  });

  test('nobody listening is transient', async () => {
    const { fake, model } = await setUp([]);
    await fake.stop();
    await expect(ask(model)).rejects.toMatchObject({
      code: 'transient',
      message: expect.stringContaining('ECONNREFUSED'),
    });
  });

  test.each([
    ['found no AWS credentials', ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY']],
    ['Set AWS_REGION', ['AWS_REGION']],
  ])('missing set-up says "%s"', async (words, missing) => {
    const empty = await mkdtemp(join(tmpdir(), 'hookbus-aws-'));
    onTestFinished(() => rm(empty, { recursive: true }));
    const { fake } = await setUp([]);
    const kept = { AWS_ACCESS_KEY_ID: 'dummy', AWS_SECRET_ACCESS_KEY: 'dummy', AWS_REGION: 'us-east-1' };
    for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined);
    for (const [name, value] of Object.entries(kept)) if (!missing.includes(name)) vi.stubEnv(name, value);
    vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
    vi.stubEnv('AWS_ENDPOINT_URL_BEDROCK_RUNTIME', fake.url);
    vi.stubEnv('AWS_CONFIG_FILE', join(empty, 'config'));
    vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', join(empty, 'credentials'));
    const model = new BedrockModel({ modelId, clientConfig: { endpoint: fake.url } });
    await expect(ask(model)).rejects.toMatchObject({ code: 'credentials', message: expect.stringContaining(words) });
    expect(fake.requests).toEqual([]);
  });

  test.each([{}, { modelId, maxTokens: 0 }, { modelId, max_tokens: 5 }, { modelId, params: { system: [] } }])(
    'refuses the options %j',
    (options) => {
      expect(() => new BedrockModel(options)).toThrow(SetupError);
    },
  );
});

describe('connections', () => {
  test("an abort rejects with the signal's reason, and hangs up", async () => {
    const { fake, model } = await setUp([{ events: begun, ending: 'stall' }]);
    const caller = new AbortController();
    await expect(ask(model, { signal: caller.signal, onText: () => caller.abort('enough') })).rejects.toBe('enough');
    await expect(ask(model, { signal: caller.signal })).rejects.toBe('enough');
    expect(fake.requests).toHaveLength(1);
    await expect.poll(fake.openConnections).toBe(0);
  });

  test('what onText throws comes out as it is, and hangs up', async () => {
    const { fake, model } = await setUp([{ events: begun, ending: 'stall' }]);
    const error = new Error('mine');
    const onText = () => {
      throw error;
    };
    await expect(ask(model, { onText })).rejects.toBe(error);
    await expect.poll(fake.openConnections).toBe(0);
  });

  test('concurrent calls do not mix', async () => {
    const prompts = Array.from({ length: 20 }, (_, index) => `This is prompt number ${index}`);
    const { fake, model } = await setUp(prompts.map(() => (request) => textOf(request.messages[0])));
    const replies = await Promise.all(
      prompts.map((text) => ask(model, { messages: [{ role: 'user', content: [{ text }] }] })),
    );
    expect(replies.map((reply) => textOf(reply.message))).toEqual(prompts);
    await expect.poll(fake.openConnections).toBe(0);
  });

  test('a peer that froze cannot keep the process alive', async () => {
    const { fake } = await setUp([{ events: begun, ending: 'stall' }]);
    // Unreferenced, so that only the client's socket counts below. It never closes its half.
    const frozen = createServer({ allowHalfOpen: true }, (socket) => {
      const upstream = connect(Number(new URL(fake.url).port), '127.0.0.1');
      socket
        .unref()
        .on('error', () => {})
        .pipe(upstream)
        .pipe(socket, { end: false });
      held.push(socket, upstream);
    });
    const held = [];
    await once(frozen.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => {
      for (const socket of held) socket.destroy();
      frozen.close();
    });
    const clientConfig = { endpoint: `http://127.0.0.1:${frozen.address().port}`, credentials };
    const caller = new AbortController();
    const model = new BedrockModel({ modelId, clientConfig });
    await expect(ask(model, { signal: caller.signal, onText: () => caller.abort('enough') })).rejects.toBe('enough');
    await expect.poll(() => process.getActiveResourcesInfo()).not.toContain('TCPSocketWrap');
  });
});
