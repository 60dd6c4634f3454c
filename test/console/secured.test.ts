import { AfterInvocationEvent } from 'hookbus';
import { startNats } from 'hookbus/testing';
import { afterAll, describe, expect, onTestFinished, vi } from 'vitest';
import { expectShortFailure, project } from '../cli/support.js';
import { test } from '../confinement/support/site.js';
import { makeCertificates } from '../support/certificates.js';
import { OLD_NATS } from '../support/old-nats.js';
import { send } from './send.js';
import { openSite, policy, tokenOf } from './site.js';

vi.setConfig({ testTimeout: 90_000 });

const PATIENT = { timeout: 20_000 };
const AUDIT = { service: 'audit', observer: 'record' };

const certificates = makeCertificates();
afterAll(certificates.remove);
const { ca, server: tls } = certificates;

/** Starts the command, and resolves with a function that calls it as its page does. */
async function startConsole(site, flags: string[], env) {
  const rights = ['--tokens-file', site.tokensFile, '--operator', 'boss', '--approver', 'boss'];
  const started = project({}, env).start(['console', '--port', '0', ...rights, ...flags]);
  const [, url] = await started.waitFor(/"url":"([^"]+)"/);
  const headers = { authorization: `Bearer ${tokenOf('boss')}`, origin: url, 'sec-fetch-site': 'same-origin' };
  async function call(name: string, request = {}) {
    const { status, body } = await send(`${url}/api/${name}`, { ca, headers, body: JSON.stringify(request) });
    expect({ name, status, error: body?.error }).toEqual({ name, status: 200, error: undefined });
    return body;
  }
  return { url, call };
}

/** Does all that the screens do, and so calls each method of the API. */
async function useEveryScreen(site, shop, call) {
  const { namespace } = site.where;
  expect(await call('status')).toMatchObject({ user: 'boss', namespace, busIsUp: true, hasAgents: true });
  const fail = () => Promise.reject(new Error('The disk is full'));
  const registerHooks = (registry) => registry.addObserver(AfterInvocationEvent, fail, { name: 'record' });
  const audit = await site.serve({ name: 'audit', registerHooks }, { observerRetryDelaysMs: [] });
  await shop.send('credit', { dollars: 5000 });
  await shop.send('refund', { dollars: 25 });

  const { questions, problems } = await call('inbox');
  expect({ questions, problems }).toMatchObject({ questions: [{ caller: 'ann' }], problems: [] });
  const [{ address, sessionId, id }] = questions;
  expect(await call('answer', { address, sessionId, id, approve: true })).toMatchObject({ stopReason: 'end_turn' });
  expect(shop.ran).toEqual([{ dollars: 25 }]);
  expect(shop.answers).toMatchObject([{ by: { 'hookbus.identity': 'boss' } }]);

  await expect.poll(() => call('history'), PATIENT).toMatchObject({ runs: 3, attributes: ['tenant'] });
  const { runs } = await call('runs', { attributes: { tenant: 'acme' }, outcome: 'refused' });
  expect(runs).toMatchObject([{ cause: { reason: 'Over the limit' } }]);
  expect(await call('run', { invocationId: runs[0].invocationId })).toMatchObject({ agent: 'shop', refusals: 1 });
  expect(await call('usage', { by: { attribute: 'tenant' } })).toMatchObject([{ group: 'acme', runs: 3 }]);
  expect((await call('hooks')).hooks).toContainEqual(expect.objectContaining({ name: 'limit', refusals: 1 }));

  const queue = async () => (await call('queues')).find(({ service }) => service === 'audit');
  await expect.poll(queue, PATIENT).toMatchObject({ waiting: 0, setAside: 3 });
  await audit.close();
  expect(await call('setAside', AUDIT)).toMatchObject(Array(3).fill({ failure: 'threw' }));
  const counts = await Promise.all([call('requeue', AUDIT), call('requeue', AUDIT)]);
  expect(counts[0] + counts[1]).toBe(3);
  expect(await queue()).toMatchObject({ waiting: 3, setAside: 0 });

  await site.serve(policy('2.0.0', { asks: false }));
  const current = async () => (await call('chains')).services.find(({ name }) => name === 'policy');
  const { release: replaces, releases } = await current();
  const { id: release } = releases.find(({ id }) => id !== replaces);
  await call('promote', { service: 'policy', release, replaces });
  expect(await current()).toMatchObject({ release });
  await call('order', { mode: 'disabled', service: 'policy', hook: 'limit' });
  await shop.send('refund', { dollars: 5000 });
  expect(shop.ran).toHaveLength(2);
  const changes = (await call('changes')).filter(({ by }) => by === 'boss');
  expect(changes.map(({ action }) => action)).toEqual(['promoted', 'disabled']);
}

describe('over TLS with tokens', () => {
  async function openSecured() {
    const nats = await startNats();
    onTestFinished(() => nats.stop());
    const site = await openSite(nats);
    onTestFinished(() => site.close());
    const shop = await site.shop({ tls, tokensFile: site.tokensFile, approvers: ['boss'] }, { ca });
    const start = (flags: string[], env = {}) =>
      startConsole(site, ['--tls-cert', tls.cert, '--tls-key', tls.key, '--agent', shop.agent.address, ...flags], {
        NATS_URL: nats.url,
        HOOKBUS_NAMESPACE: site.where.namespace,
        ...env,
      });
    return { site, shop, start };
  }

  test('every screen works, and only for one who has a token', async () => {
    const { site, shop, start } = await openSecured();
    const { url, call } = await start(['--agent-ca', ca]);
    expect(url).toMatch(/^https:/);
    expect(await send(`${url}/runs`, { method: 'GET', ca })).toMatchObject({ status: 200 });
    expect(await send(`${url}/api/chains`, { ca })).toMatchObject({ status: 401 });
    await useEveryScreen(site, shop, call);
  });

  test("--agent-tls trusts the system's authorities, and --agent-ca no other than its own", async () => {
    const { shop, start } = await openSecured();
    await shop.send('refund', { dollars: 25 });
    const others = makeCertificates();
    onTestFinished(others.remove);
    const inboxWith = async (flags: string[], env = {}) => (await start(flags, env)).call('inbox');
    const trusted = { NODE_EXTRA_CA_CERTS: ca, GRPC_DEFAULT_SSL_ROOTS_FILE_PATH: undefined };
    const unreached = { questions: [], problems: [{ message: expect.stringMatching(/--agent-tls.*--agent-ca/) }] };

    expect(await inboxWith(['--agent-tls'], trusted)).toMatchObject({ questions: [{ caller: 'ann' }], problems: [] });
    expect(await inboxWith(['--agent-tls'])).toMatchObject(unreached);
    expect(await inboxWith(['--agent-ca', others.ca], trusted)).toMatchObject(unreached);
    expect(await inboxWith([])).toMatchObject(unreached);
  });

  test.for([
    ['missing.crt', "Can't read --agent-ca (ENOENT)"],
    ['notes.txt', '--agent-ca holds no certificate'],
  ])('--agent-ca %s is refused at the start, under its own name', async ([file, message]) => {
    const flags = ['--port', '0', '--agent', '127.0.0.1:1', '--agent-ca', file];
    expectShortFailure(await project({ 'notes.txt': 'Not PEM' }).run(['console', ...flags]), message);
  });
});

describe.skipIf(OLD_NATS)('on a confined server with operator.creds', () => {
  test.for([
    ['a team', 'team-shop', ['policy', 'privacy', 'audit', 'decision-log']],
    ['no team', 'operator', ['other']],
  ] as const)('every screen works for services of %s', async ([, worker, services], { site: confined }) => {
    const teams = [{ name: 'shop', services: [...services], storageMiB: 256 }];
    const plan = { namespace: 'shops', storageMiB: 256, agents: ['shop'], teams };
    await confined.start({ plan });
    const site = await openSite(confined.nats, {
      operator: await confined.as('operator'),
      worker: await confined.as(worker),
      agent: await confined.as('agent-shop'),
    });
    confined.until(site);
    const env = { NATS_URL: confined.nats.url, NATS_CREDS: confined.creds('operator') };

    const { call: callEmpty } = await startConsole(site, [], env);
    const reads = ['chains', 'hooks', 'changes', 'history', 'runs', 'usage', 'queues'];
    const empty = [{ services: [] }, { runs: 0 }, [], null, { runs: [] }, [], []];
    expect(await Promise.all(reads.map((name) => callEmpty(name)))).toMatchObject(empty);

    const shop = await site.shop();
    const { call } = await startConsole(site, ['--agent', shop.agent.address], env);
    await useEveryScreen(site, shop, call);
  });
});
