import { once } from 'node:events';
import { connect } from 'node:net';
import { BeforeToolCallEvent } from 'hookbus';
import { checkConsoleOptions } from 'hookbus/internal/console';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { expectShortFailure, project } from '../cli/support.js';
import { send } from './send.js';
import { openSite, RIGHTS, tokenOf } from './site.js';

let nats;
let site;
let shop;
let secured;
beforeAll(async () => {
  nats = await startNats();
  site = await openSite(nats);
  shop = await site.shop();
  const options = { tokensFile: site.tokensFile, ...RIGHTS, attributes: { role: 'manager' } };
  secured = await site.console({ ...options, agents: [shop.agent.address] });
});
afterAll(async () => {
  await site.close();
  await nats.stop();
});

const call = (who, name, body = {}, { url } = secured) =>
  send(`${url}/api/${name}`, { headers: { authorization: `Bearer ${tokenOf(who)}` }, body: JSON.stringify(body) });

const READS = ['chains', 'hooks', 'changes', 'history', 'runs', 'run', 'usage', 'queues', 'setAside'];
const CHANGES = ['order', 'promote', 'requeue'];
const ANSWERS = ['inbox', 'answer'];

test.for([
  ['ann', []],
  ['vic', READS],
  ['boss', ANSWERS],
  ['ops', [...READS, ...CHANGES, ...ANSWERS]],
  ['a-stranger', []],
])('%s reaches only the methods of their rights', async ([who, allowed]) => {
  const reached = [];
  for (const name of [...READS, ...CHANGES, ...ANSWERS]) {
    const { status } = await call(who, name, { unknown: true });
    expect(status).toBeOneOf([400, who === 'a-stranger' ? 401 : 403]);
    if (status === 400) reached.push(name);
  }
  expect(reached).toEqual(allowed);
});

test("an order is recorded under the visitor's name, and can't be given another's", async () => {
  const order = { mode: 'shadowed', service: 'privacy' };
  expect((await call('ops', 'order', { ...order, by: 'vic' })).status).toBe(400);
  expect((await call('ops', 'order', order)).status).toBe(200);
  expect((await site.operator.log()).at(-1)).toMatchObject({ service: 'privacy', action: 'shadowed', by: 'ops' });
});

test("the agent's own rules decide who answers, and the hook learns who did", async () => {
  await shop.send('refund', { dollars: 25 });
  const [{ address, sessionId, id, ...question }] = (await call('boss', 'inbox')).body.questions;
  expect(question).toMatchObject({ caller: 'ann', calls: [{ name: 'refund', inputJson: '{"dollars":25}' }] });
  const answer = { address, sessionId, id, approve: true };

  // The console grants this right, and the agent doesn't.
  expect((await call('ops', 'inbox')).body.questions).toEqual([]);
  expect(await call('ops', 'answer', answer)).toMatchObject({
    status: 403,
    body: { error: { message: expect.stringContaining('approver') } },
  });
  expect((await call('boss', 'answer', { ...answer, address: new URL(secured.url).host })).status).toBe(404);
  expect(shop.ran).toEqual([]);

  expect((await call('boss', 'answer', answer)).body).toEqual({
    stopReason: 'end_turn',
    questionsLeft: 0,
    refusedBy: null,
  });
  expect(shop.ran).toEqual([{ dollars: 25 }]);
  expect(shop.answers).toMatchObject([{ caller: 'ann', by: { 'hookbus.identity': 'boss', role: 'manager' } }]);
  expect((await call('boss', 'answer', answer)).status).toBe(409);

  await shop.send('refund', { dollars: 5 }, { headers: { authorization: `Bearer ${tokenOf('boss')}` } });
  const [own] = (await call('boss', 'inbox')).body.questions;
  expect((await call('boss', 'answer', { ...answer, sessionId: own.sessionId, id: own.id })).status).toBe(403);
  expect(shop.ran).toHaveLength(1);
});

test('an answer names the hook that refused the call in spite of it', async () => {
  const own = await openSite(nats);
  onTestFinished(() => own.close());
  const { agent, ran, send: invoke } = await own.shop({});
  const page = await own.console({ agents: [agent.address] });
  async function approve() {
    const [{ address, sessionId, id }] = (await call('boss', 'inbox', {}, page)).body.questions;
    return (await call('boss', 'answer', { address, sessionId, id, approve: true }, page)).body.refusedBy;
  }
  await invoke('refund', { dollars: 1 });
  expect(await approve()).toEqual([]);

  await invoke('refund', { dollars: 2 });
  const refuse = (event) => void (event.cancel = 'Closed');
  const registerHooks = (registry) => registry.addGuard(BeforeToolCallEvent, refuse, { name: 'closed' });
  await own.serve({ name: 'till', registerHooks });
  expect(await approve()).toEqual(['till/closed']);
  expect(ran).toEqual([{ dollars: 1 }]);
});

test("a token in the console's own environment answers for nobody", async () => {
  const env = { NATS_URL: nats.url, HOOKBUS_NAMESPACE: site.where.namespace, HOOKBUS_TOKEN: tokenOf('boss') };
  const started = project({}, env).start(['console', '--port', '0', '--agent', shop.agent.address]);
  const [, url] = await started.waitFor(/"url":"([^"]+)"/);
  expect((await send(`${url}/api/inbox`)).body).toMatchObject({ questions: [], problems: [{ needsToken: true }] });
  expect((await call('boss', 'inbox', {}, { url })).body.problems).toEqual([]);
  expect((await started.stop('SIGTERM')).code).toBe(0);
});

test("behind a proxy, the proxy's word for the visitor reaches the hook, and a nameless visitor only views", async () => {
  const proxied = await openSite(nats);
  onTestFinished(() => proxied.close());
  const trust = { behindProxy: true, identityHeader: 'x-user', approvers: ['boss'] };
  const { agent, answers, send: invoke } = await proxied.shop(trust);
  const origin = 'https://console.example.com';
  const { url } = await proxied.console({ ...trust, origin, agents: [agent.address] });
  await invoke('refund', { dollars: 7 }, { headers: { 'x-user': 'ann' } });

  const headers = { 'x-user': 'boss', origin };
  const [{ address, sessionId, id }] = (await send(`${url}/api/inbox`, { headers })).body.questions;
  await send(`${url}/api/answer`, { headers, body: JSON.stringify({ address, sessionId, id, approve: true }) });
  expect(answers).toMatchObject([{ by: { 'hookbus.identity': 'boss' } }]);

  const nameless = await proxied.console({ behindProxy: true, origin });
  expect((await send(`${nameless.url}/api/status`)).body.rights).toEqual(['view']);
});

test('with no login, another site may link to the page, and may do nothing else', async () => {
  const { url } = await site.console();
  const from = (destination) => ({ 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': destination });
  const statusOf = async (path, options) => (await send(url + path, options)).status;

  const page = await send(`${url}/runs`, { method: 'GET', headers: from('document') });
  expect(page).toMatchObject({
    status: 200,
    headers: { 'content-security-policy': expect.stringMatching(/^default-src 'none'/) },
  });
  expect(await statusOf('/runs', { method: 'GET', headers: from('iframe') })).toBe(403);
  expect(await statusOf('/api/chains', { method: 'GET', headers: from('document') })).toBe(403);
  expect(await statusOf('/api/changes', { headers: { origin: 'http://localhost:1' } })).toBe(403);
  expect(await statusOf('/api/changes', { headers: { host: 'rebound.test' } })).toBe(403);
  expect(await statusOf('/api/changes', { headers: { 'content-type': 'text/plain' } })).toBe(415);
  expect(await statusOf('/api/changes', { headers: { origin: url } })).toBe(200);

  for (const origin of ['http://localhost:1', 'null', url.replace('127.0.0.1', 'localhost')]) {
    const asked = await send(`${url}/api/order`, { method: 'OPTIONS', headers: { origin } });
    expect([asked.status, asked.headers['access-control-allow-origin']]).toEqual([403, undefined]);
    expect(asked.body.error.message).toContain('in --origin');
  }
});

test('no odd path gives a file but the page, and no GET calls a method', async () => {
  const get = (path) => send(secured.url, { method: 'GET', path });
  const { body: shell } = await get('/');
  const odd = [
    '/../../../package.json',
    '/%2e%2e/index.js',
    '//',
    '/%',
    '/%00',
    '/..\\index.js',
    '/console.js/',
    '/<b>',
  ];
  for (const path of odd) expect(await get(path)).toMatchObject({ status: 200, body: shell });
  expect((await get(`/api/chains?access_token=${tokenOf('ops')}`)).status).toBe(401);
  expect((await get(`/${'x'.repeat(20_000)}`)).status).toBe(431);
});

test('readers that stall share one copy of the page', async () => {
  const { headers } = await send(`${secured.url}/console.js`, { method: 'GET' });
  expect(headers['content-type']).toContain('javascript');
  const before = process.memoryUsage().arrayBuffers;
  const socket = connect(Number(new URL(secured.url).port), '127.0.0.1');
  onTestFinished(() => void socket.destroy());
  socket.write('GET /console.js HTTP/1.1\r\nhost: localhost\r\n\r\n'.repeat(300));
  await once(socket, 'readable');
  expect((await call('vic', 'chains')).status).toBe(200);
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(20 * 2 ** 20);
});

test('odd text and numbers in any field get an answer or a refusal, and never a failure', async () => {
  const texts = ['', '<img src=x>', 'a.*.> b\r\nPUB', '\0\u001b[2J\u202e', '\ud800', '__proto__', 'x'.repeat(100_000)];
  const requests = [
    ...texts.flatMap((text) => [
      ...['agent', 'sessionId', 'service', 'pageToken'].map((field) => ['runs', { [field]: text }]),
      ['runs', { attributes: { [text]: text } }],
      ['run', { invocationId: text }],
      ['usage', { by: { attribute: text } }],
      ['setAside', { service: text, observer: text }],
      ['requeue', { service: 'policy', observer: text }],
      ['order', { mode: 'disabled', service: 'policy', hook: text }],
      ['promote', { service: 'policy', release: text, replaces: text }],
      ['answer', { address: shop.agent.address, sessionId: text, id: text, approve: true }],
    ]),
    ...[-1e308, -1, 0, 0.5, 1, 1e308].flatMap((number) => [
      ...['since', 'until'].flatMap((field) => ['runs', 'usage'].map((name) => [name, { [field]: number }])),
      ['usage', { bucketMs: number }],
    ]),
    ['runs', { pageToken: `${'9'.repeat(15)}-f` }],
  ];
  const failures = [];
  for (const [name, body] of requests) {
    const reply = await call(name === 'answer' ? 'boss' : 'ops', name, body);
    if (reply.status >= 500) failures.push([name, JSON.stringify(body).slice(0, 100), reply.body.error.message]);
  }
  expect(failures).toEqual([]);
  expect((await site.operator.log()).filter(({ action }) => action === 'disabled')).toEqual([]);
});

test.for([
  ['runs', '{', 400, /not JSON/],
  ['runs', '{"outcome": "bad"}', 400, /outcome/],
  ['runs', '{"pageToken": "x"}', 400, /pageToken/],
  ['order', '{"mode": "disabled", "service": "none"}', 400, /No service named "none"/],
  ['runs', `"${'x'.repeat(2 ** 20)}"`, 413, /larger than 1 MiB/],
  ['constructor', '{}', 404, /no such method/],
] as const)('a bad request to %s is refused with its cause (%#)', async ([name, body, status, message]) => {
  const refused = await send(`${secured.url}/api/${name}`, {
    headers: { authorization: `Bearer ${tokenOf('ops')}` },
    body,
  });
  expect([refused.status, refused.body.error.message]).toEqual([status, expect.stringMatching(message)]);
});

test.for([
  [{ host: '0.0.0.0' }, /lacks TLS/],
  [{ operators: ['ops'] }, /visitors have none/],
  [{ tokensFile: 'tokens.json' }, /Nobody has a right/],
  [{ behindProxy: true }, /--origin/],
  [{ origin: 'https://console.example.com' }, /would have every right/],
  [{ jaegerUrl: 'javascript:alert(1)' }, /http or https/],
  [{ agents: ['agent'] }, /host:port/],
] as const)('refuses to start with %j', ([options, message]) => {
  expect(() => checkConsoleOptions(options)).toThrow(message);
});

test('the command says so when it would be open to other machines', async () => {
  expectShortFailure(await project({}).run(['console', '--host', '0.0.0.0']), "Won't listen on 0.0.0.0");
});
