import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { credentials, status } from '@grpc/grpc-js';
import { BeforeInvocationEvent } from 'hookbus';
import { isLoopback } from 'hookbus/internal/rpc/loopback';
import { ScriptedModel } from 'hookbus/models';
import { checkSecurity, serveAgent } from 'hookbus/server';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { readCredentials } from '../../libs/rpc/src/client/credentials.js';
import { makeCertificates } from '../support/certificates.js';
import { startHookbus } from '../support/processes.js';
import { connect } from './client.js';
import { provider, serve } from './in-process.js';

const [trusted, foreign] = [makeCertificates(), makeCertificates()];
afterAll(() => [trusted, foreign].forEach(({ remove }) => remove()));

let files = 0;
function fileOf(text) {
  const path = join(dirname(trusted.ca), `file-${files++}`);
  writeFileSync(path, text);
  return path;
}

const [ADA, ADA_NEW, BOB] = ['ada', 'new', 'bob'].map((name) => `${name}-secret-0123456789`);
const tokensFile = fileOf(JSON.stringify({ ada: [ADA, ADA_NEW], bob: BOB }));
const tls = { ...trusted.server, clientCa: trusted.ca };

const whoAmI = {
  model: new ScriptedModel([]),
  hooks: [
    provider('who', (hooks) =>
      hooks.addGuard(BeforeInvocationEvent, (event) => void (event.cancel = `I see ${event.context.identity}`)),
    ),
  ],
};

const overTls = (pair) =>
  credentials.createSsl(readFileSync(trusted.ca), pair && readFileSync(pair.key), pair && readFileSync(pair.cert));

function clientOf(address, options) {
  const client = connect(address, options);
  onTestFinished(client.close);
  return client;
}

async function ask(address, options) {
  const { result, error } = await clientOf(address, options).invoke({ prompt: 'Hi' });
  return result?.text ?? status[error.code];
}

describe('off loopback', () => {
  test('is anything but a loopback address or localhost', () => {
    const inside = ['127.0.0.1', '127.8.9.1', '::1', '[::1]', '::ffff:127.0.0.1', 'LocalHost'];
    const outside = ['0.0.0.0', '::', '0', '', '192.0.2.1', '127.0.0.1.example', 'localhost.example', '127.1'];
    expect([...inside, ...outside].filter(isLoopback)).toEqual(inside);
  });

  test.each([
    [{}, /lacks TLS .* and authentication/],
    [{ tokensFile }, /lacks TLS \([^)]*\)\./],
    [{ tls: trusted.server }, /lacks authentication/],
    [{ behindProxy: false }, /lacks TLS/],
  ])('the service refuses to start without both TLS and authentication %#', (options, message) => {
    expect(() => checkSecurity('0.0.0.0', options)).toThrow(message);
  });

  test.each([{ tls }, { tls: trusted.server, tokensFile }, { behindProxy: true }])('%# is enough', (options) => {
    expect(() => checkSecurity('0.0.0.0', options)).not.toThrow();
  });

  test('serveAgent applies the rule', async () => {
    await expect(serveAgent(whoAmI, { host: '192.0.2.1', port: 0 })).rejects.toThrow("Won't listen on 192.0.2.1");
  });

  test('a client sends a token only over TLS', async () => {
    const flags = { address: '192.0.2.1:50051', tokenFile: fileOf(`${ADA}\n`) };
    await expect(readCredentials(flags)).rejects.toThrow("Won't send a token");
    for (const safe of [{ ca: trusted.ca }, { address: '[::1]:50051' }]) {
      const { metadata } = await readCredentials({ ...flags, ...safe });
      expect(metadata.get('authorization')).toEqual([`Bearer ${ADA}`]);
    }
  });
});

test.each([
  [{ identityHeader: 'x-user' }, 'Any caller can send'],
  [{ identityHeader: 'x-user', behindProxy: true, tokensFile }, 'would overrule'],
  [{ identityHeader: 'Authorization', behindProxy: true }, 'holds no secret'],
  [{ approvers: ['boss'] }, 'callers have none'],
  [{ tokensFile: '' }, 'tokensFile'],
  [{ tokensFile: ADA }, "Can't read the tokens file"],
  [{ tokensFile: fileOf(`ada: ${ADA}`) }, 'no JSON object'],
  [{ tokensFile: fileOf('{}') }, 'holds no token'],
  [{ tokensFile: fileOf(JSON.stringify({ [ADA]: 'ada' })) }, 'entry 1 needs a token'],
  [{ tokensFile: fileOf(JSON.stringify({ ada: ADA, bob: ADA })) }, 'entry 2 repeats'],
  [{ tls: { ...tls, key: foreign.server.key } }, 'is not the unencrypted key'],
  [{ tls: { ...tls, clientCa: fileOf('') } }, 'holds no certificate'],
])('faulty settings are refused, and no secret is quoted %#', async (options, message) => {
  const error = await serveAgent(whoAmI, { port: 0, ...options }).catch((thrown) => thrown);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain(ADA);
});

test('a bearer token proves an identity, and stays out of the log', async () => {
  const logged = [];
  const logger = { info: (fields) => logged.push(fields), warn: (fields) => logged.push(fields) };
  const { address, client: anonymous } = await serve(whoAmI, { tokensFile, logger });
  const withHeader = (authorization) => ask(address, { headers: { authorization } });

  expect(await withHeader(`Bearer ${ADA}`)).toBe('I see ada');
  expect(await withHeader(`bearer ${ADA_NEW}`)).toBe('I see ada');
  expect(await withHeader(`Bearer ${BOB}`)).toBe('I see bob');
  for (const wrong of [`Bearer ${ADA}x`, `Bearer ${ADA.slice(0, -1)}`, 'Bearer', ADA]) {
    expect(await withHeader(wrong)).toBe('UNAUTHENTICATED');
  }
  const unknown = { code: status.UNAUTHENTICATED };
  for (const call of [anonymous.invoke({}), anonymous.resume({ sessionId: 's' }), anonymous.get('s')]) {
    expect((await call).error).toMatchObject(unknown);
  }
  await expect(anonymous.list()).rejects.toMatchObject(unknown);
  await expect(anonymous.delete('s')).rejects.toMatchObject(unknown);
  expect(await anonymous.health()).toBe('SERVING');
  expect(logged[0]).toMatchObject({ method: 'Invoke', identity: 'ada', stopReason: 'cancelled' });
  expect(JSON.stringify(logged)).not.toContain('secret');
});

test("a client certificate proves an identity if it is the authority's, and a probe needs none", async () => {
  const { address } = await serve(whoAmI, { tls });
  expect(await ask(address, { channel: overTls(trusted.client('ada')) })).toBe('I see ada');
  expect(await ask(address, { channel: overTls(foreign.client('ada')) })).toBe('UNAUTHENTICATED');
  expect(await ask(address, { channel: overTls() })).toBe('UNAUTHENTICATED');
  expect(await ask(address)).toBe('UNAVAILABLE');
  expect(await clientOf(address, { channel: overTls() }).health()).toBe('SERVING');
});

test('only the named header of a proxy is believed', async () => {
  const proxied = await serve(whoAmI, { behindProxy: true, identityHeader: 'X-User' });
  expect(await ask(proxied.address, { headers: { 'x-user': 'ada' } })).toBe('I see ada');
  expect(await ask(proxied.address, { headers: { 'x-user': ['ada', 'bob'] } })).toBe('UNAUTHENTICATED');
  expect(await ask(proxied.address)).toBe('UNAUTHENTICATED');

  const open = await serve(whoAmI);
  const headers = { 'x-user': 'ada', 'hookbus-identity-bin': btoa('ada') };
  expect(await ask(open.address, { headers })).toBe('I see undefined');
});

test('hookbus run logs in over TLS with a token or a certificate, and checks who it talks to', async () => {
  const { address } = await serve(whoAmI, { tls, tokensFile });
  const untrusted = await serve(whoAmI, { tls: foreign.server, tokensFile });
  const run = (flags, env) => startHookbus(['run', 'Hi', '--ca', trusted.ca, '--address', ...flags], { env }).exited;
  const { cert, key } = trusted.client('cy');
  const [byToken, byCertificate, misled] = await Promise.all([
    run([address, '--json'], { HOOKBUS_TOKEN: BOB }),
    run([address, '--json', '--cert', cert, '--key', key]),
    run([untrusted.address], { HOOKBUS_TOKEN: BOB }),
  ]);
  expect([byToken, byCertificate].map(({ stdout }) => JSON.parse(stdout).text)).toEqual(['I see bob', 'I see cy']);
  expect(byToken.stderr).not.toContain('Warning');
  expect(misled).toMatchObject({ code: 1, stderr: expect.stringContaining('a certificate for that host') });
});
