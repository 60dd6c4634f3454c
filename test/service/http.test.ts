import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { createConnection, createServer } from 'node:net';
import { BeforeInvocationEvent, BeforeToolCallEvent } from 'hookbus';
import { ModelError, ScriptedModel } from 'hookbus/models';
import { serveAgent } from 'hookbus/server';
import { freePort, startNats, startSpanCollector } from 'hookbus/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { HEARTBEAT_MS } from '../../services/agent/src/http/event-stream.js';
import { startHookbus } from '../support/processes.js';
import { lines } from './client.js';
import approvals from './fixtures/approvals.js';
import clerk from './fixtures/clerk.js';
import { httpClient, JSON_BODY, open, read, STREAM } from './http-client.js';
import { busOn, echoModel, endings, floodingModel, heldModel, provider, serve, serveWithHttp } from './in-process.js';

let nats;
beforeAll(async () => {
  nats = await startNats();
});
afterAll(() => nats.stop());

const startRun = (url, request, options = {}) =>
  open(url, '/v1/invoke', { method: 'POST', headers: STREAM, body: JSON.stringify(request), ...options });
const textOfEvents = (events) => events.map((event) => event.text ?? '').join('');

describe('a run', () => {
  test('streams its id, text, tool calls, refusals and result', async () => {
    const policy = provider('policy', (hooks) =>
      hooks.addGuard(BeforeToolCallEvent, (event) => void (event.cancel = `No, ${event.context.attributes.user}`), {
        name: 'deny',
      }),
    );
    const { http } = await serveWithHttp({ ...clerk, hooks: [policy] });
    const { headers, text, events } = await http.stream({ prompt: 'call pay', attributes: { user: 'ada' } });

    expect(headers['content-type']).toMatch(/^text\/event-stream/);
    expect(text).toMatch(/^(event: (\w+)\ndata: \{"type":"\2".*\}\n\n)+$/);
    expect(events.map(({ type }) => type).join(' ')).toMatch(/^started (text )+toolUse toolResult (text )+result$/);
    expect(events.filter(({ type }) => type !== 'text')).toMatchObject([
      { agent: 'clerk', stored: false },
      { toolUse: { name: 'pay', input: { amount: 5 } } },
      { toolResult: { status: 'error' }, cancelledBy: { service: 'policy', hook: 'deny' } },
      { result: { text: 'Result: No, ada', stopReason: 'end_turn' } },
    ]);
  });

  test('gives only its result to a caller that asks for no events', async () => {
    const { http } = await serveWithHttp({ model: echoModel() }, { bus: await busOn(nats) });
    const { status, json } = await http.invoke({ prompt: 'Hi', sessionId: null, attributes: null });
    expect([status, json]).toEqual([
      200,
      {
        sessionId: expect.stringMatching(/^[\da-f-]{36}$/),
        text: 'You said: Hi',
        stopReason: 'end_turn',
        interrupts: [],
        message: { role: 'assistant', content: [{ text: 'You said: Hi' }] },
        usage: expect.objectContaining({ outputTokens: expect.any(Number) }),
      },
    ]);
  });

  test("keeps a model's text from passing for an event, or acting on a terminal", async () => {
    const chunks = ['a\r\n\nevent: result\ndata: {}\n\n', '\u2028\u009b\u001b[2J\ud83d', '\ude00 \udc00'];
    const { http } = await serveWithHttp({ model: new ScriptedModel([{ chunks }]) });
    const { text, events } = await http.stream({ prompt: 'Hi' });
    expect(textOfEvents(events)).toBe(chunks.join(''));
    expect(text.match(/^event: result/gm)).toHaveLength(1);
    expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u2028]/u);
  });

  test('that fails before it has anything to show has a status, and after that an event', async () => {
    const early = new ScriptedModel([new ModelError('throttled', 'Slow down')]);
    const late = {
      ...heldModel(),
      async generate(_request, { onText }) {
        onText('One ');
        throw new ModelError('rejected', 'Broke off');
      },
    };
    const bus = await busOn(nats);
    const ask = async (model, sessionId) =>
      (await serveWithHttp({ model, retryStrategy: false }, { bus })).http.stream({ prompt: 'Hi', sessionId });

    expect(await ask(early, 'a')).toMatchObject({
      status: 429,
      json: { error: { name: 'ModelError', code: 'throttled', message: 'Slow down' }, sessionId: 'a' },
    });
    const { status, events } = await ask(late, 'b');
    expect([status, events[1].text]).toEqual([200, 'One ']);
    expect(events.at(-1)).toEqual({
      type: 'error',
      error: { name: 'ModelError', code: 'rejected', message: 'Broke off' },
    });
  });

  test("names a failed hook, and logs nothing of the error's text", async () => {
    const broken = provider('policy', (hooks) =>
      hooks.addGuard(BeforeInvocationEvent, () => Promise.reject(new Error('secret')), { name: 'check' }),
    );
    const logged = [];
    const logger = { info() {}, warn: (fields) => logged.push(fields) };
    const { http } = await serveWithHttp({ model: echoModel(), hooks: [broken] }, { logger });

    expect(await http.invoke({ prompt: 'secret' })).toMatchObject({
      outcome: '500 threw',
      json: { error: { name: 'HookError', service: 'policy', hook: 'check', event: 'BeforeInvocation' } },
    });
    expect(logged).toMatchObject([{ method: 'Invoke', transport: 'http', status: 'INTERNAL', hook: 'check' }]);
    expect(JSON.stringify(logged)).not.toContain('secret');
  });

  test('that is silent for long begins its response with a heartbeat', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => vi.useRealTimers());
    let answer;
    let asked;
    const wasAsked = new Promise((resolve) => (asked = resolve));
    const model = new ScriptedModel([() => new Promise((resolve) => asked((answer = resolve)))]);
    const { url } = await serveWithHttp({ model });
    const opening = startRun(url, { prompt: 'Hi' });
    await wasAsked;
    vi.advanceTimersByTime(HEARTBEAT_MS);
    const response = await opening;
    answer('Late');
    expect((await read(response)).text).toMatch(/^event: started\n.*\n\n: waiting\n\nevent: text\n/);
  });
});

describe('a conversation', () => {
  test('is the same one over gRPC, with its bytes, and can be listed and deleted', async () => {
    const { http, client } = await serveWithHttp({ model: echoModel() }, { bus: await busOn(nats) });
    const sessionId = 'a/b ?é%+';
    const image = { image: { format: 'png', source: { bytes: { $bytes: 'AP8=' } } } };
    await http.invoke({ prompt: 'Look', content: [image], sessionId });
    await client.invoke({ prompt: 'Again', sessionId });
    await http.invoke({ prompt: 'Other', sessionId: '..' });

    expect((await client.get(sessionId)).all('message')[0].content[1].kind.value.data).toEqual(Buffer.of(0, 255));
    const { json } = await http.get(sessionId);
    expect(json).toMatchObject({ sessionId, messageCount: 4, paused: false, interrupts: [] });
    expect(json.transcript.map(({ content }) => content.at(-1))).toEqual([
      image,
      ...['You said: Look', 'Again', 'You said: Again'].map((text) => ({ text })),
    ]);
    expect((await http.get('..', '?omitTranscript=true')).json).toMatchObject({ messageCount: 2, transcript: [] });

    const first = (await http.list('?pageSize=1')).json;
    const second = (await http.list(`?pageToken=${encodeURIComponent(first.nextPageToken)}`)).json;
    expect([first, second].map(({ sessions }) => sessions.length)).toEqual([1, 1]);
    expect(second.nextPageToken).toBe('');
    expect((await http.list('?pausedOnly=true')).json.sessions).toEqual([]);

    expect((await http.delete(sessionId)).outcome).toBe('204');
    expect((await http.delete(sessionId)).outcome).toBe('404 not_found');
    expect((await http.get(sessionId)).outcome).toBe('404 not_found');
  });

  test('pauses, and takes any JSON for an answer', async () => {
    const { http } = await serveWithHttp({ ...clerk, hooks: [approvals] }, { bus: await busOn(nats) });
    const { interrupts } = (await http.invoke({ prompt: 'call pay', sessionId: 's' })).json;
    const answer = (answers) => http.resume({ sessionId: 's', answers }, STREAM);

    expect(interrupts).toMatchObject([
      { name: 'payment', reason: 'Pay it?', service: 'approvals', hook: 'ask', toolUses: [{ input: { amount: 5 } }] },
    ]);
    expect((await http.get('s')).json.interrupts).toEqual(interrupts);
    expect((await answer({})).outcome).toBe('400 invalid_input');
    expect((await answer({ other: true })).outcome).toBe('409 unknown_interrupt');
    const { events } = await answer({ [interrupts[0].id]: { $ref: 'no' } });
    expect(events.at(-1).result.text).toBe('Result: Not approved: {"$ref":"no"}');
  });

  test('is busy to a second caller, and free straight after a hang-up', async () => {
    const seen = [];
    const definition = { model: heldModel(), hooks: [endings(seen)] };
    const { http, url, client } = await serveWithHttp(definition, { bus: await busOn(nats) });
    for (let round = 0; round < 5; round++) {
      const running = await startRun(url, { prompt: 'wait', sessionId: 's' });
      expect((await http.stream({ prompt: 'Me too', sessionId: 's' })).outcome).toBe('409 busy');
      running.destroy();
      expect((await http.invoke({ prompt: 'Go on', sessionId: 's' })).json.text).toBe('One two');
    }
    expect(seen.filter((code) => code === 'aborted')).toHaveLength(5);
    expect(lines(await client.get('s')).join()).not.toContain('Me too');
  });
});

describe('a bad request', () => {
  test.for([
    ['', 'not JSON'],
    ['{"prompt": "secret', 'not JSON'],
    ['"Hi"', 'expected a JSON object'],
    ['{}', 'prompt is empty'],
    ['{"prompt": 1}', 'prompt: '],
    ['{"prompt": "Hi", "session_id": "s"}', '"session_id". Its fields are: prompt, content, sessionId'],
    ['{"prompt": "Hi", "stream": true}', 'accept: text/event-stream'],
    ['{"prompt": "Hi", "sessionId": "\\ud800"}', 'not valid UTF-8'],
    ['{"prompt": "Hi", "attributes": {"a": ["b"]}}', 'values are strings'],
    ['{"prompt": "Hi", "attributes": {"hookbus.identity": "boss"}}', 'set by the service'],
    ['{"content": [null]}', "prompt can't be used"],
    ['{"content": [{"image": {"format": "png", "source": {"bytes": {"$bytes": "!"}}}}]}', 'bad tag'],
    [`{"content": ${'['.repeat(100_000)}`, 'nested more than'],
    [Buffer.from('{"prompt": "é"}', 'latin1'), 'not UTF-8'],
  ])('is refused with its cause %#', async ([body, cause]) => {
    const model = echoModel();
    const { http } = await serveWithHttp({ model }, { bus: await busOn(nats) });
    const { outcome, json } = await http.send('POST', '/v1/invoke', { headers: STREAM, body });
    expect([outcome, json.error.message]).toEqual(['400 invalid_input', expect.stringContaining(cause)]);
    expect(json.error.message).not.toContain('secret');
    expect(model.requests).toEqual([]);
  });

  test.for([
    ['GET', '/', {}, '404 unknown_path'],
    ['GET', '/v1/sessions/a/b', {}, '404 unknown_path'],
    ['GET', '/v1/invoke', {}, '405 wrong_method'],
    ['DELETE', '/v1/sessions', {}, '405 wrong_method'],
    ['GET', '/v1/sessions/%E9', {}, '400 invalid_input'],
    ['GET', '/v1/sessions?pageSize=-1', {}, '400 invalid_input'],
    ['GET', '/v1/sessions?page_size=1', {}, '400 invalid_input'],
    ['GET', '/v1/sessions', {}, '400 no_sessions'],
    ['POST', '/v1/invoke?sessionId=s', JSON_BODY, '400 invalid_input'],
    ['POST', '/v1/invoke', { 'content-type': 'text/plain; application/json' }, '415 media_type'],
    ['POST', '/v1/invoke', { ...JSON_BODY, 'content-encoding': 'gzip' }, '415 media_type'],
  ])('%s %s has its own status', async ([method, path, headers, expected]) => {
    const { http } = await serveWithHttp({ model: echoModel() });
    const body = method === 'POST' ? '{"prompt": "Hi"}' : undefined;
    expect((await http.send(method, path, { headers, body })).outcome).toBe(expected);
  });

  test('is not one that asks for the health with HEAD', async () => {
    const { url } = await serveWithHttp({ model: echoModel() });
    expect((await open(url, '/v1/health', { method: 'HEAD' })).resume().statusCode).toBe(200);
  });

  test('is not one that an editor saved with a byte order mark', async () => {
    const { http } = await serveWithHttp({ model: echoModel() });
    const headers = { 'content-type': 'Application/JSON; charset=UTF-8' };
    const { json } = await http.send('POST', '/v1/invoke', { headers, body: '\uFEFF{\r\n"prompt": "Hé"\r\n}\r\n' });
    expect(json.text).toBe('You said: Hé');
  });
});

describe('limits', () => {
  const TOO_LONG = 48 * 2 ** 20 + 1;

  test('a caller that asks first is told to send only a body that fits', async () => {
    const { url } = await serveWithHttp({ model: echoModel() });
    const ask = async (length) => {
      const headers = { ...JSON_BODY, expect: '100-continue', 'content-length': length };
      const request = httpRequest(`${url}/v1/invoke`, { method: 'POST', headers, agent: false });
      request.on('continue', () => request.end('{"prompt":"Hi"}'));
      const { outcome } = await read((await once(request, 'response'))[0]);
      return [outcome, request.writableEnded];
    };
    expect(await ask(15)).toEqual(['200', true]);
    expect(await ask(TOO_LONG)).toEqual(['413 too_large', false]);
  });

  test('a body of unknown length is refused at the limit, and so is one with too many values', async () => {
    const { url, http } = await serveWithHttp({ model: echoModel() });
    const body = new Blob([Buffer.alloc(TOO_LONG + 2 ** 20, ' ')]).stream();
    const response = await fetch(`${url}/v1/invoke`, { method: 'POST', headers: JSON_BODY, body, duplex: 'half' });
    expect([response.status, (await response.json()).error.code]).toEqual([413, 'too_large']);
    expect((await http.invoke({ content: Array(500_000).fill({}) })).outcome).toBe('413 too_large');
  });

  test('a caller that does not read has its run aborted, and is told why', async () => {
    const seen = [];
    const { url } = await serveWithHttp({ model: floodingModel(), hooks: [endings(seen)] });
    const response = await startRun(url, { prompt: 'Hi' });
    await expect.poll(() => seen).toEqual(['aborted']);
    const { events } = await read(response);
    expect(events.at(-1).error.code).toBe('slow_reader');
    // What had waited for it was dropped.
    expect(textOfEvents(events).length).toBeLessThan(32 * 2 ** 20);
  });

  test('a hang-up aborts every run on its connection, streamed or not', async () => {
    const seen = [];
    const model = heldModel();
    const { url } = await serveWithHttp({ model, hooks: [endings(seen)] });
    const socket = createConnection(Number(new URL(url).port), '127.0.0.1');
    const head = 'POST /v1/invoke HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: 17';
    socket.write(`${head}\r\n\r\n{"prompt":"wait"}`.repeat(2));
    await expect.poll(() => model.calls).toBe(2);
    socket.end();
    await expect.poll(() => seen).toEqual(['aborted', 'aborted']);
  });
});

describe('starting and stopping', () => {
  test('opens no HTTP port unless asked, and frees the gRPC port if that one is taken', async () => {
    expect((await serve({ model: echoModel() })).server.httpUrl).toBeUndefined();
    const taken = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void taken.close());
    await once(taken, 'listening');
    const [port, httpPort] = [await freePort(), (taken.address() as any).port];
    await expect(serveAgent({ model: echoModel() }, { port, httpPort })).rejects.toThrow(
      `${httpPort}: the port is in use`,
    );
    expect((await serve({ model: echoModel() }, { port })).address).toBe(`127.0.0.1:${port}`);
  });

  test("hookbus agent reads its variables, joins the caller's trace, and exits with a connection open", async () => {
    const collector = await startSpanCollector();
    onTestFinished(() => collector.stop());
    const env = {
      ...collector.env,
      HOOKBUS_HTTP_PORT: '0',
      HOOKBUS_ALLOW_ORIGINS: 'https://a.example, https://b.example',
    };
    const agent = startHookbus(['agent', 'test/service/fixtures/clerk.ts', '--port', '0', '--no-bus'], { env });
    onTestFinished(async () => void (await agent.stop()));
    const [, url] = await agent.waitFor(/"httpUrl":"(.+?)".*listening/);
    const idle = createConnection(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
    onTestFinished(() => void idle.destroy());
    const traceId = 'a1'.repeat(16);
    const headers = { origin: 'https://b.example', traceparent: `00-${traceId}-${'b2'.repeat(8)}-01` };

    expect((await httpClient(url).invoke({ prompt: 'Hi' }, headers)).json.text).toBe('You said: Hi');
    expect((await agent.stop('SIGTERM')).code).toBe(0);
    expect(new Set(collector.spans.map((span) => span.traceId))).toEqual(new Set([traceId]));
  });

  test('lets a run finish, and refuses new ones meanwhile', async () => {
    const model = heldModel();
    const { http, url, server } = await serveWithHttp({ model });
    expect((await http.health()).json).toEqual({ status: 'SERVING' });
    const running = await startRun(url, { prompt: 'wait' });

    const closed = server.close();
    expect((await http.health()).status).toBe(503);
    expect((await http.invoke({ prompt: 'Hi' })).outcome).toBe('503 draining');
    model.release();
    await closed;
    expect((await read(running)).events.at(-1).result.text).toBe('One two');
    await expect(http.health()).rejects.toMatchObject({ code: 'ECONNREFUSED' });
  });

  test('aborts what outlasts the drain, even a request that is still arriving', async () => {
    const { url, server } = await serveWithHttp({ model: heldModel() }, { drainMs: 0 });
    const running = await startRun(url, { prompt: 'wait' });
    const headers = { ...JSON_BODY, expect: '100-continue', 'content-length': 100 };
    const arriving = httpRequest(`${url}/v1/invoke`, { method: 'POST', headers, agent: false });
    await once(arriving, 'continue');
    const refused = once(arriving, 'response').then(([response]) => read(response));

    await server.close();
    expect((await read(running)).events.at(-1).error.code).toBe('stopped');
    expect((await refused).outcome).toBe('503 stopped');
  });
});
