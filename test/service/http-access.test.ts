import { readFileSync, writeFileSync } from 'node:fs';
import { Agent as TlsAgent } from 'node:https';
import { dirname, join } from 'node:path';
import { BeforeInvocationEvent } from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { serveAgent } from 'hookbus/server';
import { startNats } from 'hookbus/testing';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { Origins } from '../../libs/serving/src/security/origins.js';
import { makeCertificates } from '../support/certificates.js';
import approvals from './fixtures/approvals.js';
import clerk from './fixtures/clerk.js';
import { httpClient, STREAM } from './http-client.js';
import { busOn, echoModel, provider, serveWithHttp } from './in-process.js';

const [trusted, foreign] = [makeCertificates(), makeCertificates()];
afterAll(() => [trusted, foreign].forEach(({ remove }) => remove()));

const tokenOf = (name) => `${name}-secret-0123456789`;
const bearer = (name) => ({ headers: { authorization: `Bearer ${tokenOf(name)}` } });
const tokensFile = join(dirname(trusted.ca), 'tokens.json');
writeFileSync(tokensFile, JSON.stringify({ ada: tokenOf('ada'), bob: tokenOf('bob'), boss: tokenOf('boss') }));

const whoAmI = {
  model: new ScriptedModel([]),
  hooks: [
    provider('who', (hooks) =>
      hooks.addGuard(BeforeInvocationEvent, (event) => void (event.cancel = `I see ${event.context.identity}`)),
    ),
  ],
};

async function ask(url, options) {
  const { json, outcome } = await httpClient(url, options).invoke({ prompt: 'Hi' });
  return json.text ?? outcome;
}

describe('a caller', () => {
  const UNKNOWN = '401 unauthenticated';

  test('is known by its token, on every path but health', async () => {
    const { url, http } = await serveWithHttp(whoAmI, { tokensFile });
    const two = { headers: { authorization: ['ada', 'bob'].map((name) => `Bearer ${tokenOf(name)}`) } };
    expect(await Promise.all([bearer('ada'), bearer('eve'), two].map((options) => ask(url, options)))).toEqual([
      'I see ada',
      UNKNOWN,
      UNKNOWN,
    ]);
    for (const refused of await Promise.all([
      http.stream({}),
      http.resume({}),
      http.list(),
      http.get('s'),
      http.delete('s'),
    ])) {
      expect(refused).toMatchObject({ outcome: UNKNOWN, headers: { 'www-authenticate': 'Bearer' } });
    }
    expect((await http.health()).status).toBe(200);
  });

  test('is known by a certificate that the authority signed, also when its TLS session is resumed', async () => {
    const { url } = await serveWithHttp(whoAmI, { tls: { ...trusted.server, clientCa: trusted.ca }, tokensFile });
    const askTwice = async (pair, more = {}) => {
      const files = pair && { cert: readFileSync(pair.cert), key: readFileSync(pair.key) };
      const options = { agent: new TlsAgent({ ca: readFileSync(trusted.ca), ...files }), ...more };
      return [...new Set([await ask(url, options), await ask(url, options)])];
    };
    expect(url).toMatch(/^https:/);
    expect(await askTwice(trusted.client('carol'))).toEqual(['I see carol']);
    expect(await askTwice(foreign.client('carol'))).toEqual([UNKNOWN]);
    expect(await askTwice(undefined)).toEqual([UNKNOWN]);
    expect(await askTwice(undefined, bearer('ada'))).toEqual(['I see ada']);
  });

  test("is known by the proxy's one header", async () => {
    const { url } = await serveWithHttp(whoAmI, { behindProxy: true, identityHeader: 'X-User' });
    const as = (user) => ask(url, { headers: { 'x-user': user } });
    expect(await Promise.all(['ada', ['ada', 'bob'], '', 'José'].map(as))).toEqual([
      'I see ada',
      UNKNOWN,
      UNKNOWN,
      UNKNOWN,
    ]);
  });

  test("reaches only its own conversations, and as an approver only another's question", async () => {
    const nats = await startNats();
    onTestFinished(() => nats.stop());
    const options = { tokensFile, approvers: ['boss'], bus: await busOn(nats) };
    const { url } = await serveWithHttp({ ...clerk, hooks: [approvals] }, options);
    const [ada, bob, boss] = ['ada', 'bob', 'boss'].map((name) => httpClient(url, bearer(name)));
    const [{ id }] = (await ada.invoke({ prompt: 'call pay', sessionId: 's' })).json.interrupts;
    const approval = { sessionId: 's', answers: { [id]: true } };

    expect((await bob.stream({ prompt: 'Mine now', sessionId: 's' })).outcome).toBe('403 not_owner');
    expect((await bob.get('s')).outcome).toBe('403 not_owner');
    expect((await bob.delete('s')).outcome).toBe('403 not_owner');
    expect((await bob.list()).json.sessions).toEqual([]);
    expect((await ada.resume(approval)).outcome).toBe('403 not_approver');

    expect((await boss.get('s')).json).toMatchObject({ owner: 'ada', interrupts: [{ id }], transcript: [] });
    expect((await boss.resume(approval, STREAM)).events.slice(1)).toEqual([
      { type: 'result', result: { text: '', stopReason: 'end_turn', interrupts: [], withheld: true } },
    ]);
    expect((await ada.get('s')).json.transcript.at(-1).content).toEqual([{ text: 'Result: paid' }]);
  });

  test('off loopback needs what gRPC needs', async () => {
    await expect(serveAgent(whoAmI, { host: '192.0.2.1', port: 0, httpPort: 0 })).rejects.toThrow("Won't listen");
  });
});

describe('a page', () => {
  const APP = 'https://app.example';

  test.for<[Record<string, string>, string]>([
    [{ origin: 'https://other.example' }, 'origin'],
    [{ origin: 'https://other.example', 'content-type': 'text/plain' }, 'origin'],
    [{ origin: 'null' }, 'origin'],
    [{ origin: 'http://app.example' }, 'origin'],
    [{ origin: `${APP}.other.example` }, 'origin'],
    [{ origin: 'http://127.0.0.1:1' }, 'origin'],
    [{ 'sec-fetch-site': 'cross-site' }, 'origin'],
    [{ 'sec-fetch-site': 'same-site' }, 'origin'],
    [{ host: 'rebound.example:8787' }, 'host'],
    [{ host: 'rebound.example', origin: 'http://rebound.example', 'sec-fetch-site': 'same-origin' }, 'host'],
    [{ host: 'localhost.rebound.example' }, 'host'],
  ])('with %j is refused, and logged', async ([headers, code]) => {
    const model = echoModel();
    const logged = [];
    const logger = { info() {}, warn: (_fields, message) => logged.push(message) };
    const { url } = await serveWithHttp({ model }, { allowOrigins: [APP], logger });
    const page = httpClient(url, { headers });
    const answers = await Promise.all([
      page.invoke({ prompt: 'Hi' }, headers),
      page.list(),
      page.send('OPTIONS', '/v1/invoke'),
    ]);

    expect(answers.map(({ outcome }) => outcome)).toEqual(Array(3).fill(`403 ${code}`));
    expect(answers.filter((answer) => 'access-control-allow-origin' in answer.headers)).toEqual([]);
    expect(logged).toEqual(Array(3).fill('An origin is not allowed'));
    expect(model.requests).toEqual([]);
  });

  test('that is listed passes its preflight without a token, and can read an error', async () => {
    const { url } = await serveWithHttp(whoAmI, { allowOrigins: ['HTTPS://App.Example:443/'], tokensFile });
    const page = httpClient(url, { headers: { origin: APP, 'sec-fetch-site': 'cross-site' } });
    const asking = { 'access-control-request-method': 'DELETE', 'access-control-request-headers': 'authorization' };
    const allowed = { 'access-control-allow-origin': APP };

    expect(await page.send('OPTIONS', '/v1/sessions/s', { headers: asking })).toMatchObject({
      status: 204,
      headers: {
        ...allowed,
        'access-control-allow-headers': 'authorization',
        'access-control-allow-methods': 'GET,POST,DELETE',
      },
    });
    expect(await page.invoke({ prompt: 'Hi' })).toMatchObject({ status: 401, headers: allowed });
    expect(await page.invoke({ prompt: 'Hi' }, bearer('ada').headers)).toMatchObject({ status: 200, headers: allowed });
  });

  test.for([
    { host: 'LocalHost:8787' },
    { host: '[::1]:8787' },
    { host: 'app.example' },
    { host: 'localhost:5173', origin: 'http://localhost:5173' },
    { 'sec-fetch-site': 'none' },
  ])('or a program with %j is served', async (headers) => {
    const { url } = await serveWithHttp(whoAmI, { allowOrigins: [APP] });
    expect(await ask(url, { headers })).toBe('I see undefined');
  });

  test("off loopback may use any host's name, but is its own origin only with TLS", () => {
    const check = (secure, headers) => () =>
      new Origins([], { service: 'agent', onLoopback: false, secure }).check(headers);
    expect(check(false, { host: 'agent.example' })).not.toThrow();
    expect(check(false, { host: 'agent.example', origin: 'http://agent.example' })).toThrow('--allow-origin');
    expect(check(true, { host: 'agent.example', origin: 'https://agent.example' })).not.toThrow();
  });

  test.for(['*', 'null', '', 'localhost:5173', 'https://*.example', `${APP}/chat`, 'file://host'])(
    "can't be listed as %j",
    async (origin) => {
      await expect(serveAgent(whoAmI, { port: 0, httpPort: 0, allowOrigins: [origin] })).rejects.toThrow(
        'Give a scheme',
      );
    },
  );

  test("can't be listed without an HTTP port", async () => {
    await expect(serveAgent(whoAmI, { port: 0, allowOrigins: [APP] })).rejects.toThrow('Add --http-port');
  });
});
