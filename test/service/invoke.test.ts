import { status } from '@grpc/grpc-js';
import { AfterModelCallEvent, BeforeInvocationEvent, BeforeToolCallEvent } from 'hookbus';
import { Agent, SessionManager } from 'hookbus/agent';
import { serveHooks } from 'hookbus/bus';
import { ModelError, ScriptedModel } from 'hookbus/models';
import { serveAgent } from 'hookbus/server';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { approval, collect, lines } from './client.js';
import approvals from './fixtures/approvals.js';
import clerk from './fixtures/clerk.js';
import { busOn, echoModel, endings, floodingModel, heldModel, provider, serve } from './in-process.js';

let nats;
beforeAll(async () => {
  nats = await startNats();
});
afterAll(() => nats.stop());

const json = (value) => ({ kind: { $case: 'json', value } });

describe('Invoke', () => {
  test('streams the id, text, tool calls, refusals and the result', async () => {
    const guard = provider('policy', (hooks) =>
      hooks.addGuard(BeforeToolCallEvent, (event) => void (event.cancel = `No, ${event.context.attributes.user}`), {
        name: 'deny',
      }),
    );
    const { client, address } = await serve({ ...clerk, hooks: [guard] });
    const { events, started, all, result } = await client.invoke({ prompt: 'call pay', attributes: { user: 'ada' } });

    expect(address).toMatch(/^127\.0\.0\.1:\d+$/);
    expect(events.map(({ $case }) => $case).join(' ')).toMatch(/^started (text )+toolUse toolResult (text )+result$/);
    expect(started).toEqual({ sessionId: expect.stringMatching(/./), agent: 'clerk', stored: false });
    expect(all('toolUse')).toMatchObject([{ name: 'pay', inputJson: '{"amount":5}' }]);
    expect(all('toolResult')).toMatchObject([{ isError: true, cancelledBy: { service: 'policy', hook: 'deny' } }]);
    expect(result).toMatchObject({ text: 'Result: No, ada', stopReason: 'end_turn' });
  });

  test('resets the text of a retried reply', async () => {
    const again = provider('again', (hooks) =>
      hooks.addCallback(AfterModelCallEvent, (event) => void (event.retry = event.attempt === 1), {
        holdStream: false,
      }),
    );
    const { client } = await serve({ model: new ScriptedModel(['draft', 'final']), hooks: [again] });
    expect((await client.invoke({ prompt: 'Hi' })).events.slice(1, -1)).toEqual([
      { $case: 'text', value: 'draft' },
      { $case: 'reset', value: {} },
      { $case: 'text', value: 'final' },
    ]);
  });

  test('keeps a character that the model split in two', async () => {
    const { client } = await serve({
      model: new ScriptedModel([{ chunks: ['a\ud83d', '\ude00', '\ud83d', '\ude00b'] }]),
    });
    expect((await client.invoke({ prompt: 'Hi' })).all('text').join('')).toBe('a😀😀b');
  });

  test('leaves keys that start with $ as they are, unless they look like bytes', async () => {
    const input = { age: { $gt: 5 }, $bytes: 1 };
    const model = new ScriptedModel([{ toolUses: [{ name: 'pay', input }] }, 'Done']);
    const { client } = await serve({ ...clerk, model });
    const { all } = await client.invoke({ prompt: 'Hi' });
    expect(all('toolUse')[0].inputJson).toBe('{"age":{"$gt":5},"$$bytes":1}');
  });

  test('takes a prompt of nearly 32 MiB, even in base64, and refuses a larger one', async () => {
    const model = echoModel();
    const { client } = await serve({ model });
    const bytes = Buffer.alloc(32 * 2 ** 20 - 1024, 7);
    const image = JSON.stringify({ image: { format: 'png', source: { bytes: { $bytes: bytes.toString('base64') } } } });

    expect((await client.invoke({ prompt: 'Look', content: [json(image)] })).result.text).toBe('You said: Look');
    expect(bytes.equals(model.requests[0].messages[0].content[1].image.source.bytes)).toBe(true);
    const { error } = await client.invoke({ prompt: 'x'.repeat(32 * 2 ** 20 + 1) });
    expect(error).toMatchObject({ code: status.INVALID_ARGUMENT, details: expect.stringContaining('limit') });
  });

  test.each([
    [{}, 'prompt is empty'],
    [{ prompt: ' ' }, 'it is empty'],
    [{ content: [{ kind: undefined }] }, 'Content block 1 is empty'],
    [{ content: [json('{')] }, 'not JSON'],
    [{ content: [json('null')] }, "prompt can't be used"],
    [{ content: [json('{"toolResult":{"toolUseId":"1","content":[]}}')] }, "prompt can't be used"],
    [{ content: [{ kind: { $case: 'image', value: { format: '', data: Buffer.of(1) } } }] }, 'Set image.format'],
    [{ prompt: 'Hi', attributes: { big: 'x'.repeat(70_000) } }, "attributes can't be used"],
  ])('refuses bad input %#', async (request, message) => {
    const { client } = await serve({ model: echoModel() });
    const { error } = await client.invoke(request);
    expect(error).toMatchObject({ code: status.INVALID_ARGUMENT, details: expect.stringContaining(message) });
  });

  test("names a failed hook in the trailers, and logs nothing of the error's text", async () => {
    const broken = provider('policy', (hooks) =>
      hooks.addGuard(BeforeInvocationEvent, () => Promise.reject(new Error(`secret \ud800\n${'é'.repeat(9000)}`)), {
        name: 'check',
      }),
    );
    const logged = [];
    const logger = { info() {}, warn: (fields) => logged.push(fields) };
    const { client } = await serve({ model: echoModel(), hooks: [broken] }, { logger });
    const { error, trailers } = await client.invoke({ prompt: 'secret' });

    expect(error).toMatchObject({
      code: status.INTERNAL,
      details: expect.stringMatching(/^policy\/check threw.*é…$/s),
    });
    expect(trailers).toMatchObject({
      'hookbus-error': 'HookError',
      'hookbus-code': 'threw',
      'hookbus-service': 'policy',
      'hookbus-hook': 'check',
      'hookbus-event': 'BeforeInvocation',
    });
    expect(logged).toMatchObject([{ method: 'Invoke', status: 'INTERNAL', hook: 'check' }]);
    expect(JSON.stringify(logged)).not.toContain('secret');
  });

  test.each([
    ['throttled', status.RESOURCE_EXHAUSTED],
    ['transient', status.UNAVAILABLE],
    ['context_overflow', status.OUT_OF_RANGE],
    ['credentials', status.FAILED_PRECONDITION],
  ])("gives a model's %s its status", async (code, expected) => {
    const { client } = await serve({ model: new ScriptedModel([new ModelError(code, 'Why')]), retryStrategy: false });
    const { error, trailers } = await client.invoke({ prompt: 'Hi' });
    expect([error.code, error.details, trailers['hookbus-code']]).toEqual([expected, 'Why', code]);
  });

  test('aborts the invocation at the deadline, and its After events fire', async () => {
    const seen = [];
    const { client } = await serve({ model: heldModel(), hooks: [endings(seen)] });
    await client.health();
    const { error } = await client.invoke({ prompt: 'wait' }, { deadline: Date.now() + 1000 });
    expect(error.code).toBe(status.DEADLINE_EXCEEDED);
    await expect.poll(() => seen).toEqual(['aborted']);
  });
});

describe('one conversation', () => {
  test('works straight after the client hung up on it', async () => {
    const seen = [];
    const { client } = await serve({ model: heldModel(), hooks: [endings(seen)] }, { bus: await busOn(nats) });
    for (let round = 0; round < 10; round++) {
      const call = client.start({ prompt: 'wait', sessionId: 's' }).on('error', () => {});
      await new Promise((resolve) => call.on('data', ({ event }) => event.$case === 'text' && resolve()));
      call.cancel();
      const { error, result } = await client.invoke({ prompt: 'Go on', sessionId: 's' });
      expect(error ?? result.text).toBe('One two');
    }
    expect(seen.slice(0, 2)).toEqual(['aborted', undefined]);
  });

  test('refuses a second call, and a deletion, before anything is written', async () => {
    const model = heldModel();
    const { client } = await serve({ model }, { bus: await busOn(nats) });
    const first = client.invoke({ prompt: 'wait', sessionId: 's' });
    await expect.poll(() => model.calls).toBe(1);

    const { error, trailers } = await client.invoke({ prompt: 'Me too', sessionId: 's' });
    expect(error).toMatchObject({ code: status.ABORTED, details: expect.stringMatching(/^This conversation is in/) });
    expect(trailers).toMatchObject({ 'hookbus-error': 'SessionError', 'hookbus-code': 'busy' });
    await expect(client.delete('s')).rejects.toMatchObject({ code: status.ABORTED });

    model.release();
    await first;
    expect(lines(await client.get('s'))).toEqual(['wait', 'One two']);
  });

  test('stays paused after bad answers', async () => {
    const { client } = await serve({ ...clerk, hooks: [approvals] }, { bus: await busOn(nats) });
    const [{ id }] = (await client.invoke({ prompt: 'call pay', sessionId: 's' })).result.interrupts;
    const codeFor = async (...answers) => (await client.resume({ sessionId: 's', answers })).error?.code;

    expect(await codeFor()).toBe(status.INVALID_ARGUMENT);
    expect(await codeFor({ interruptId: id })).toBe(status.INVALID_ARGUMENT);
    expect(await codeFor(approval(id), approval(id))).toBe(status.INVALID_ARGUMENT);
    expect(await codeFor(approval('__proto__'))).toBe(status.FAILED_PRECONDITION);
    expect(await codeFor(approval(id))).toBeUndefined();
    expect(await codeFor(approval(id))).toBe(status.FAILED_PRECONDITION);
  });
});

describe('the definition', () => {
  const forms = {
    options: (options) => options,
    'an Agent': (options) => new Agent(options),
    'a function of options': (options) => async () => options,
    'a function of an Agent': (options) => () => new Agent(options),
  };

  test.each(Object.keys(forms))("as %s gets the request's id and the service's guards", async (form) => {
    const bus = await busOn(nats, { namespace: 'guarded' });
    const gate = provider('gate', (hooks) =>
      hooks.addGuard(BeforeInvocationEvent, (event) => void (event.cancel = `Closed to ${event.context.sessionId}`)),
    );
    const worker = await serveHooks(gate, { servers: nats.url, namespace: 'guarded' });
    onTestFinished(() => worker.close());
    const { client } = await serve(forms[form]({ model: echoModel(), sessionId: 'its own' }), { bus });
    const { result } = await client.invoke({ prompt: 'Hi', sessionId: 'mine' });
    expect(result).toMatchObject({ stopReason: 'cancelled', text: 'Closed to mine', cancelledBy: { service: 'gate' } });
  });

  test('may bring its own bus and session manager', async () => {
    const bus = await busOn(nats);
    const definition = { model: echoModel(), bus, hooks: [new SessionManager({ store: bus.sessions })] };
    const { client } = await serve(definition);
    await client.invoke({ prompt: 'Hi', sessionId: 's' });
    expect(lines(await client.get('s'))).toEqual(['Hi', 'You said: Hi']);

    await expect(serveAgent(definition, { port: 0, bus: await busOn(nats) })).rejects.toThrow('has its own bus');
    await expect(serveAgent(definition, { port: 0, sessions: false })).rejects.toThrow('its own session-manager');
  });

  test("may not swap the service's bus for one request", async () => {
    const [bus, other] = [await busOn(nats, { require: ['gate'] }), await busOn(nats)];
    const definition = ({ sessionId }) => ({ model: echoModel(), bus: sessionId === 'swap' ? other : undefined });
    const { client } = await serve(definition, { bus });
    expect((await client.invoke({ prompt: 'Hi', sessionId: 'swap' })).error.code).toBe(status.FAILED_PRECONDITION);
    const { error, trailers } = await client.invoke({ prompt: 'Hi' });
    expect([error.code, trailers['hookbus-service']]).toEqual([status.UNAVAILABLE, 'gate']);
  });

  test.each([
    [undefined, {}, 'definition is undefined'],
    [approvals, {}, 'a hook provider'],
    [() => 'text', {}, 'returned a string'],
    [{ tools: [] }, {}, 'model'],
    [clerk, { buss: {} }, 'buss'],
    [clerk, { sessions: true }, 'Pass a bus'],
  ])('is refused at start-up when it is faulty %#', async (definition, options, message) => {
    await expect(serveAgent(definition, { port: 0, ...options })).rejects.toThrow(message);
  });
});

describe('health and closing', () => {
  test('is NOT_SERVING while NATS is away', async () => {
    const { client } = await serve({ model: echoModel() }, { bus: await busOn(nats) });
    expect(await client.health('hookbus.v1.AgentService')).toBe('SERVING');
    await nats.kill();
    await expect.poll(client.health).toBe('NOT_SERVING');
    await nats.restart();
    await expect.poll(client.health).toBe('SERVING');
    expect((await client.invoke({ prompt: 'Hi' })).result.text).toBe('You said: Hi');
  });

  test('lets an invocation finish, and refuses new ones meanwhile', async () => {
    const model = heldModel();
    const { client, server } = await serve({ model });
    const running = client.invoke({ prompt: 'wait' });
    await expect.poll(() => model.calls).toBe(1);

    const closed = server.close();
    expect(await client.health()).toBe('NOT_SERVING');
    expect((await client.invoke({ prompt: 'Hi' })).error.code).toBe(status.UNAVAILABLE);
    model.release();
    await closed;
    expect((await running).result.text).toBe('One two');
  });

  test('aborts what outlasts the drain, after its After events', async () => {
    const seen = [];
    const model = heldModel();
    const { client, server } = await serve({ model, hooks: [endings(seen)] }, { drainMs: 0 });
    const running = client.invoke({ prompt: 'wait' });
    await expect.poll(() => model.calls).toBe(1);
    await server.close();
    expect(seen).toEqual(['aborted']);
    expect((await running).trailers['hookbus-code']).toBe('stopped');
  });

  test('aborts the invocation of a caller that does not read', async () => {
    const seen = [];
    const { client } = await serve({ model: floodingModel(), hooks: [endings(seen)] });
    const call = client.start({ prompt: 'Hi' });
    await expect.poll(() => seen).toEqual(['aborted']);
    expect((await collect(call)).trailers['hookbus-code']).toBe('slow_reader');
  });
});
