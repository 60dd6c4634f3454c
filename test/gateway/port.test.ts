import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { dirname, join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { BeforeToolCallEvent } from 'hookbus';
import { readAccess } from 'hookbus/internal/serving';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { readGateway, serveOverHttp } from '../../services/gateway/src/mcp/index.js';
import { stillRunning } from '../cli/support.js';
import { faultyServer } from '../mcp/support.js';
import { makeCertificates } from '../support/certificates.js';
import { callback, INFO } from './support.js';

const [trusted, foreign] = [makeCertificates(), makeCertificates()];
afterAll(() => [trusted, foreign].forEach(({ remove }) => remove()));
const [ann, bob] = ['ann', 'bob'].map((name) => pemsOf(trusted.client(name)));

const INITIALIZE = {
  id: 0,
  method: 'initialize',
  params: { protocolVersion: '2025-03-26', capabilities: {}, clientInfo: INFO },
};
const PING = { id: 1, method: 'ping' };
const callOf = (id, input) => ({ id, method: 'tools/call', params: { name: 'do', arguments: input } });
const refuser = callback(BeforeToolCallEvent, (event) => {
  if (event.toolUse.input.refuse) event.cancel = `Not for ${event.context.identity}`;
});

function pemsOf({ cert, key }) {
  return { cert: readFileSync(cert), key: readFileSync(key) };
}

async function serve(options = {}, security: object = { tls: { ...trusted.server, clientCa: trusted.ca } }) {
  const server = faultyServer();
  const gateway = readGateway({ name: 'mcp', hooks: [refuser], server: server.options });
  const access = await readAccess('gateway', { ...security, host: '127.0.0.1' });
  const defaults = { port: 0, allowOrigins: [], maxSessions: 10, idleMs: 60_000, drainMs: 0 };
  const { url, close } = await serveOverHttp(gateway, access, { ...defaults, ...options });
  onTestFinished(close);

  function send({ token, session, ...pems }: any, body?): Promise<any> {
    const headers = {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      ...(token && { authorization: `Bearer ${token}` }),
      ...(session && { 'mcp-session-id': session }),
    };
    const settings = { method: body ? 'POST' : 'GET', headers, ca: readFileSync(trusted.ca), agent: false, ...pems };
    return new Promise((resolve, reject) => request(url, settings, resolve).on('error', reject).end(body));
  }
  async function post(caller, messages) {
    const framed = (message) => ({ jsonrpc: '2.0', ...message });
    const response = await send(
      caller,
      JSON.stringify(Array.isArray(messages) ? messages.map(framed) : framed(messages)),
    );
    return { status: response.statusCode, session: response.headers['mcp-session-id'], body: await readText(response) };
  }
  const begin = async (caller) => ({ ...caller, session: (await post(caller, INITIALIZE)).session });
  return { ...server, url, send, post, begin };
}

test("a client's certificate gives its identity, and no other caller can use its session", async () => {
  const { post, send, begin, received } = await serve();
  const anns = await begin(ann);
  expect((await post(anns, callOf(1, { refuse: true }))).body).toContain('Not for ann');
  const { session } = anns;
  expect((await post({ ...bob, session }, callOf(2, {}))).status).toBe(404);
  expect((await send({ ...bob, session })).resume().statusCode).toBe(404);
  for (const stranger of [{}, pemsOf(foreign.client('ann'))]) {
    const { status } = await post({ ...stranger, session }, callOf(3, {})).catch(() => ({ status: 401 }));
    expect(status).toBe(401);
  }
  expect(received('tools/call')).toEqual([]);
});

test('with TLS and tokens, only a valid token starts a server, and plain HTTP gets nothing', async () => {
  const token = 'a'.repeat(32);
  const tokensFile = join(dirname(trusted.ca), 'tokens.json');
  writeFileSync(tokensFile, JSON.stringify({ ann: token }));
  const { url, post, begin, pids } = await serve({}, { tls: trusted.server, tokensFile });
  const atStart = pids();
  for (const caller of [{}, { token: 'b'.repeat(32) }]) expect((await post(caller, INITIALIZE)).status).toBe(401);
  await expect(fetch(url.replace('https', 'http'))).rejects.toThrow('fetch failed');
  expect(pids()).toEqual(atStart);
  expect((await post(await begin({ token }), callOf(1, { refuse: true }))).body).toContain('Not for ann');
});

test('each call of a batch is judged, and of two equal keys the server gets the one that was', async () => {
  const { post, send, begin, received } = await serve();
  const anns = await begin(ann);
  const { body } = await post(anns, [callOf(1, { refuse: true }), callOf(2, { n: 2 }), callOf(undefined, { n: 3 })]);
  expect(body).toContain('Not for ann');
  const doubled = JSON.stringify({ jsonrpc: '2.0', ...callOf(4, { refuse: false }) });
  await readText(await send(anns, doubled.replace('"refuse"', '"refuse":true,"refuse"')));
  expect(received('tools/call').map(({ params }) => params.arguments)).toEqual([{ n: 2 }, { refuse: false }]);
});

test('an idle session ends with its server, and one whose client listens does not', async () => {
  const { post, send, begin, pids } = await serve({ idleMs: 1500 });
  const listening = await begin(ann);
  const stream = await send(listening);
  onTestFinished(() => void stream.on('error', () => {}).destroy());
  const idle = await begin(bob);
  await expect.poll(() => stillRunning(pids().slice(-1)), { timeout: 15_000 }).toEqual([]);
  expect([(await post(idle, PING)).status, (await post(listening, PING)).status]).toEqual([404, 200]);
});

test("at the limit, a caller's new session ends an idle one of its own before another caller's", async () => {
  const { post, begin } = await serve({ maxSessions: 2 });
  const [anns, bobs] = [await begin(ann), await begin(bob)];
  await begin(bob);
  expect([(await post(anns, PING)).status, (await post(bobs, PING)).status]).toEqual([200, 404]);
});
