import { propagation } from '@opentelemetry/api';
import { BeforeInvocationEvent, BeforeToolCallEvent, ModelTextEvent } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { serveHooks } from 'hookbus/bus';
import { fire, fireStream, freePort, ScriptedModel, startNats, startSpanCollector } from 'hookbus/testing';
import { expect, it, onTestFinished } from 'vitest';
import { bridgeProvider } from '../../libs/bridge/src/bridge-provider.js';
import { Endpoint } from '../../libs/bridge/src/endpoint.js';
import { analyst, endpoint, newBus } from '../authoring/support.js';
import { project } from '../cli/support.js';
import { startProcess } from '../support/processes.js';

const bridged = (url, settings = {}) =>
  bridgeProvider(new Endpoint(url, undefined), {
    name: 'web',
    event: ['BeforeToolCall'],
    kind: 'callback',
    ...settings,
  });

it('runs the Python guard in one chain with TypeScript hooks, and carries the secret and the trace', async () => {
  const [nats, collector, audit] = await Promise.all([startNats(), startSpanCollector(), endpoint(() => 'thanks')]);
  onTestFinished(() => nats.stop());
  onTestFinished(() => collector.stop());
  const { bus, options, env } = await newBus(nats.url);
  const traceId = 'ab'.repeat(16);
  propagation.setGlobalPropagator({
    inject: (_context, carrier) => void (carrier.traceparent = `00-${traceId}-${'cd'.repeat(8)}-01`),
    extract: (context) => context,
    fields: () => ['traceparent'],
  });
  onTestFinished(() => propagation.disable());
  const secret = { HOOKBUS_BRIDGE_AUTHORIZATION: 'Bearer open-sesame' };
  const python = startProcess('python3', ['examples/python/guard.py', '0'], { env: secret });
  onTestFinished(async () => {
    await python.stop();
  });
  const [url] = await python.waitFor(/http:\S+/);

  const deadProxy = `http://127.0.0.1:${await freePort()}`;
  const { start } = project({}, { ...env, ...secret });
  const guard = start(['bridge', url, '--name', 'py', '--event', 'BeforeToolCall', '--tool', 'run_*'], {
    HTTP_PROXY: deadProxy,
    http_proxy: deadProxy,
    NO_PROXY: '',
    no_proxy: '',
    NODE_USE_ENV_PROXY: '1',
  });
  const observer = start(
    ['bridge', audit.url, '--name', 'log', '--event', 'BeforeToolCall', '--kind', 'observer'],
    collector.env,
  );
  const expand = (event) => void (event.toolUse.input.sql = event.toolUse.input.sql.replace('@tidy', 'DROP TABLE t'));
  const macros = { name: 'macros', registerHooks: (hooks) => hooks.addCallback(BeforeToolCallEvent, expand) };
  const worker = await serveHooks(macros, options);
  onTestFinished(() => worker.close());
  await Promise.all([guard.waitFor(/"ready"/), observer.waitFor(/"ready"/)]);

  const agent = analyst(['SELECT 1', '@tidy', 'DELETE FROM t'], { bus });
  const { interrupts } = await agent.invoke('Tidy up');
  expect(interrupts).toMatchObject([{ service: 'py', name: 'approve-delete', reason: 'DELETE FROM t' }]);
  const { text } = await agent.resume({ [interrupts[0].id]: true });
  expect(text).toBe('Ran SELECT 1 | Schema changes are not allowed | Ran DELETE FROM t');

  await expect.poll(() => audit.requests.length).toBe(6);
  expect(audit.requests[0].headers).toMatchObject({
    authorization: 'Bearer open-sesame',
    traceparent: expect.stringContaining(traceId),
  });
  await expect(fire(bridged(url), BeforeToolCallEvent)).rejects.toThrow('status 401');
  const stopped = await guard.stop('SIGTERM');
  expect(stopped.code).toBe(0);
  expect(stopped.stderr).not.toContain('open-sesame');
});

it('masks a reply while it streams, with the pieces that --split asks for', async () => {
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  const { bus, env } = await newBus(nats.url);
  const { url, requests } = await endpoint(({ text, final }) =>
    final ? { text: text.replace(/sk-\d+/, '[KEY]') } : { hold: /\S*$/.exec(text)[0].length },
  );
  const flags = ['--name', 'masker', '--event', 'ModelText', '--kind', 'callback', '--split', 'any'];
  await project({}, env)
    .start(['bridge', url, ...flags])
    .waitFor(/"ready"/);
  const shown = [];
  const model = new ScriptedModel(['unused']);
  model.generate = async (_request, { onText }) => {
    onText('The key is sk-');
    await expect.poll(() => shown).toEqual(['The key is ']);
    const message = { role: 'assistant', content: [{ text: 'The key is sk-123 now' }] };
    return { message, stopReason: 'end_turn' };
  };

  for await (const event of new Agent({ model, bus }).stream('hi')) if (event.type === 'text') shown.push(event.text);

  expect(shown).toEqual(['The key is ', '[KEY] now']);
  expect(requests.map(({ body }) => body)).toMatchObject([
    { type: 'ModelText', text: 'The key is sk-', final: false, preceding: '' },
    { type: 'ModelText', text: 'sk-123 now', final: true, preceding: 'The key is ' },
  ]);
});

it('lets a guard hold text back and cancel it, but not rewrite it', async () => {
  const guardWith = async (answer) => bridged((await endpoint(answer)).url, { event: ['ModelText'], kind: 'guard' });
  const holding = await guardWith(({ final }) => (final ? { cancel: 'No' } : { hold: 3 }));
  expect(await fireStream(holding, ['One. A. B! ', 'Two'])).toMatchObject({ outcome: 'cancelled', text: 'One. A. ' });
  await expect(fire(await guardWith(() => ({ text: 'x' })), ModelTextEvent)).rejects.toThrow('a guard can only set');
});

it('posts conversationState only with --history, and takes it back', async () => {
  const { url, requests } = await endpoint(({ conversationState: state }) => ({
    conversationState: { ...state, b: 2 },
  }));
  const input = { conversationState: { a: 1 } };
  const { event } = await fire(bridged(url, { history: true }), BeforeToolCallEvent, input);
  expect(event.conversationState).toEqual({ a: 1, b: 2 });
  await expect(fire(bridged(url), BeforeToolCallEvent, input)).rejects.toThrow('history');
  expect(requests[1].body).not.toHaveProperty('conversationState');
});

it('leaves keys that start with $ alone, and loses nothing on the way back', async () => {
  const input = JSON.parse(
    '{"$ref": "#/a", "$$x": 1, "__proto__": null, "half": "\\ud83d", "own": {"$bytes": "AAE="}}',
  );
  input.file = new Uint8Array([0, 1]);
  const { url, requests } = await endpoint(({ toolUse }) => ({
    toolUse: { ...toolUse, input: { ...toolUse.input, $limit: 5 } },
  }));

  const { event } = await fire(bridged(url), BeforeToolCallEvent, { toolUse: { input } });

  expect(requests[0].body.toolUse.input).toMatchObject({
    $ref: '#/a',
    $$x: 1,
    file: { $bytes: 'AAE=' },
    own: { $$bytes: 'AAE=' },
  });
  expect(Object.entries(event.toolUse.input)).toEqual(Object.entries({ ...input, $limit: 5 }));
});

it('takes null as "unset", and 204 as no change', async () => {
  const first = {
    name: 'a',
    registerHooks: (hooks) => hooks.addCallback(BeforeToolCallEvent, (e) => void (e.cancel = true)),
  };
  const lifting = await endpoint(() => ({ cancel: null }));
  const silent = await endpoint((_event, response) => void response.writeHead(204).end());
  expect((await fire([first, bridged(lifting.url)], BeforeToolCallEvent)).outcome).toBe('passed');
  expect((await fire([first, bridged(silent.url)], BeforeToolCallEvent)).outcome).toBe('cancelled');
});

const raw = (body) => (_event, response) => void response.end(body);

it.each([
  ['status 500', (_event, response) => void response.writeHead(500).end('secret')],
  ['is not JSON', raw('secret')],
  ['is not JSON', raw('')],
  ['is not a JSON object', () => ['secret']],
  ['has no field "deny". Use cancel', () => ({ deny: true })],
  ['requestedTool is read-only', () => ({ requestedTool: 'x' })],
  ['cancel: expected true, false or a string', () => ({ cancel: 1 })],
  ['bad tag', () => ({ notes: { file: { $bytes: '!secret' } } })],
  ['other fields beside interrupt', () => ({ cancel: true, interrupt: { name: 'x' } })],
  ['is more than 48 MiB', (_event, response) => void response.end(Buffer.alloc(49 * 2 ** 20, ' '))],
  ['was cut short', (_event, response) => void response.write('{', () => response.destroy())],
  ["can't be reached (ECONNRESET)", (_event, response) => void response.destroy()],
])('fails the hook: %s', async (message, answer) => {
  const { url } = await endpoint(answer);
  const { outcome, failure } = await fire(
    bridged(`${url}?key=secret`),
    BeforeToolCallEvent,
    {},
    { expectFailure: true },
  );
  expect(outcome).toBe('failed');
  expect(failure.message).toContain(message);
  expect(failure.message).not.toContain('secret');
});

it.each(['destroy', 'resetAndDestroy'])('asks again when a connection that was idle is closed by %s', async (close) => {
  const used = new Set();
  const { url } = await endpoint((_event, response) => {
    if (used.has(response.socket)) return void response.socket[close]();
    used.add(response.socket);
    return { cancel: 'No' };
  });
  const provider = bridged(url);
  for (let count = 0; count < 3; count++) expect((await fire(provider, BeforeToolCallEvent)).outcome).toBe('cancelled');
  expect(used.size).toBe(3);
});

it.each([
  ['100 Continue', (response) => response.writeContinue()],
  ['102 Processing', (response) => response.writeProcessing()],
  ['103 Early Hints', (response) => response.writeEarlyHints({ link: '</a.css>; rel=preload' })],
  ['a byte-order mark', (response) => response.write('\ufeff')],
])('reads the reply that follows %s, and posts only once', async (_name, sendFirst) => {
  const { url, requests } = await endpoint((_event, response) => (sendFirst(response), { cancel: 'No' }));
  expect((await fire(bridged(url), BeforeToolCallEvent)).event.cancel).toBe('No');
  expect(requests).toHaveLength(1);
});

it('follows no redirect', async () => {
  const elsewhere = await endpoint(() => ({}));
  const { url } = await endpoint((_event, response) => void response.writeHead(307, { location: elsewhere.url }).end());
  await expect(fire(bridged(url), BeforeToolCallEvent)).rejects.toThrow('redirects are not followed');
  expect(elsewhere.requests).toEqual([]);
});

it('hangs up on an endpoint that runs out of time', async () => {
  let hungUp = false;
  const { url } = await endpoint((_event, response) => void response.on('close', () => (hungUp = true)));
  await expect(fire(bridged(url, { timeoutMs: 500 }), BeforeToolCallEvent)).rejects.toMatchObject({ code: 'timeout' });
  await expect.poll(() => hungUp).toBe(true);
});

it('posts again if a kept connection is closed under it', async () => {
  const { url, requests } = await endpoint((_event, response) =>
    requests.length === 2 ? void response.destroy() : {},
  );
  const provider = bridged(url);
  await fire(provider, BeforeToolCallEvent);
  expect((await fire(provider, BeforeToolCallEvent)).outcome).toBe('passed');
  expect(requests[2].body.id).toBe(requests[1].body.id);
});

it('tells an endpoint who answered', async () => {
  const { url, requests } = await endpoint(({ answers }) => (answers ? {} : { interrupt: { name: 'ok' } }));
  const options = { attributes: { user: 'ada' }, answers: { ok: true }, approver: { user: 'boss' } };
  await fire(bridged(url), BeforeToolCallEvent, {}, options);
  expect(requests.at(-1).body).toMatchObject({
    context: { attributes: { user: 'ada' } },
    answers: { ok: true },
    answeredBy: { ok: { user: 'boss' } },
  });
});

it('fails an endpoint that asks what was answered', async () => {
  const { url } = await endpoint(() => ({ interrupt: { name: 'ok' } }));
  await expect(fire(bridged(url), BeforeToolCallEvent, {}, { answers: { ok: true } })).rejects.toThrow('again');
});

it.each([
  ['not an HTTP URL', 'localhost:1', {}],
  ['holds a login', 'http://me:pw@127.0.0.1:1/', {}],
  ['There is no event "BeforeTool"', 'http://127.0.0.1:1/', { event: ['BeforeTool'] }],
  ['nothing to veto', 'http://127.0.0.1:1/', { event: ['MessageAdded'], kind: 'guard' }],
  ['applies only to ModelText', 'http://127.0.0.1:1/', { split: 'any' }],
  ["observers don't get ModelText", 'http://127.0.0.1:1/', { event: ['ModelText'], kind: 'observer' }],
  ['applies only to tool events', 'http://127.0.0.1:1/', { event: ['BeforeInvocation'], tool: ['x'] }],
])('refuses to start: %s', async (message, url, settings) => {
  await expect(async () => fire(bridged(url, settings), BeforeInvocationEvent)).rejects.toThrow(message);
});

it('lets a guard attach evidence, but no callback', async () => {
  const { url } = await endpoint(() => ({ cancel: 'No', evidence: { score: 0.93 } }));
  const { decisions } = await fire(bridged(url, { kind: 'guard' }), BeforeToolCallEvent);
  expect(decisions).toMatchObject([{ outcome: 'cancelled', changed: ['cancel'], evidence: { score: 0.93 } }]);
  await expect(fire(bridged(url), BeforeToolCallEvent)).rejects.toThrow('evidence');
});
