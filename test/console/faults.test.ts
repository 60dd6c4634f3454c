import { Server, ServerCredentials } from '@grpc/grpc-js';
import { connect } from '@nats-io/transport-node';
import { AfterInvocationEvent } from 'hookbus';
import { AgentServiceService, Session } from 'hookbus/proto/agent';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, test } from 'vitest';
import { project } from '../cli/support.js';
import { openSite, policy, RIGHTS, tokenOf } from './site.js';

let nats;
beforeAll(async () => {
  nats = await startNats();
});
afterAll(() => nats.stop());

const PATIENT = { timeout: 20_000 };

async function siteFor({ onTestFinished }, server = nats) {
  const site = await openSite(server);
  onTestFinished(() => site.close());
  return site;
}

async function call({ url }, name, body = {}, who = 'boss'): Promise<any> {
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${tokenOf(who)}` };
  const response = await fetch(`${url}/api/${name}`, { method: 'POST', headers, body: JSON.stringify(body) });
  return { status: response.status, body: await response.json() };
}

/** An agent service that takes calls and never answers. */
async function hungAgent({ onTestFinished }, methods = {}) {
  const server = new Server();
  server.addService(AgentServiceService, { listSessions() {}, getSession() {}, ...methods });
  onTestFinished(() => server.forceShutdown());
  const port = await new Promise<number>((resolve) =>
    server.bindAsync('127.0.0.1:0', ServerCredentials.createInsecure(), (_error, bound) => resolve(bound)),
  );
  return { address: `127.0.0.1:${port}`, server };
}

test.concurrent("agents that hang or are down don't hide another's questions", async (context) => {
  const { expect } = context;
  const site = await siteFor(context);
  const shop = await site.shop();
  await shop.send('refund', { dollars: 1 });
  const blank = Session.decode(new Uint8Array());
  const sessions = Array.from({ length: 100 }, (_, index) => ({ ...blank, sessionId: `s${index}`, paused: true }));
  const listSessions = (_call, reply) => reply(null, { sessions, nextPageToken: '', unreadable: 0 });
  const broken = [await hungAgent(context), await hungAgent(context, { listSessions }), await hungAgent(context)];
  broken[2].server.forceShutdown();

  const page = await site.console({ agents: [...broken, shop.agent].map(({ address }) => address) });
  const { questions, problems } = (await call(page, 'inbox')).body;
  expect(questions).toHaveLength(1);
  expect(problems.map(({ message }) => /too long|doesn't answer/.exec(message)?.[0] ?? message)).toEqual([
    'too long',
    'too long',
    "doesn't answer",
  ]);
}, 60_000);

test.concurrent("the inbox doesn't have an agent read all its conversations again", async (context) => {
  const { expect } = context;
  const site = await siteFor(context);
  const shop = await site.shop({});
  await Promise.all(Array.from({ length: 40 }, () => shop.send('credit', { dollars: 1 })));
  await shop.send('refund', { dollars: 1 });
  const page = await site.console({ agents: [shop.agent.address] });
  await call(page, 'inbox');

  const client = await connect({ servers: nats.url });
  context.onTestFinished(() => client.close());
  const reads = client.subscribe(`$JS.API.STREAM.MSG.GET.hookbus+${site.where.namespace}+sessions`, { callback() {} });
  await client.flush();
  expect((await call(page, 'inbox')).body.questions).toHaveLength(1);
  await client.flush();
  expect(reads.getReceived()).toBeGreaterThan(0);
  expect(reads.getReceived()).toBeLessThan(20);
}, 60_000);

test.concurrent('of answers at once one counts, for its own call alone, and the log holds no token', async (context) => {
  const { expect } = context;
  const site = await siteFor(context);
  const shop = await site.shop();
  const entries = [];
  const log = (...entry) => entries.push(entry);
  const logger = { debug: log, info: log, warn: log, error: log };
  const page = await site.console({ tokensFile: site.tokensFile, ...RIGHTS, agents: [shop.agent.address], logger });
  const note = '<b>\u202e\u001b[2J'.repeat(10_000);
  await shop.send('refund', { dollars: 1, note });
  await shop.send('refund', { dollars: 900 });
  const { questions } = (await call(page, 'inbox')).body;
  const [small, large] = questions.toSorted((a, b) => b.calls[0].inputJson.length - a.calls[0].inputJson.length);
  const answer = { address: small.address, sessionId: small.sessionId, id: small.id, approve: true };

  expect((await call(page, 'answer', { ...answer, sessionId: large.sessionId })).status).toBe(409);
  expect((await call(page, 'answer', answer, 'a-stranger')).status).toBe(401);
  const replies = await Promise.all(Array.from({ length: 5 }, () => call(page, 'answer', answer)));
  expect(replies.filter(({ status }) => status === 200)).toHaveLength(1);
  expect(shop.ran).toEqual([JSON.parse(small.calls[0].inputJson)]);
  expect(shop.ran).toEqual([{ dollars: 1, note }]);
  expect((await call(page, 'inbox')).body.questions).toMatchObject([{ id: large.id }]);
  expect(entries.filter(([, message]) => message === 'approved')).toHaveLength(1);
  expect(JSON.stringify(entries)).not.toContain('token-of');
});

test.concurrent("a confirmation from before someone else's promotion doesn't undo it", async (context) => {
  const { expect } = context;
  const site = await siteFor(context);
  await site.serve(policy('1.0.0', { limit: 3 }));
  await site.serve(policy('2.0.0', { asks: false }));
  await site.serve(policy('3.0.0', { asks: false }));
  const page = await site.console();
  const service = async () => (await call(page, 'chains')).body.services[0];
  const { release: replaces, releases } = await service();
  const [theirs, mine] = releases.filter(({ current }) => !current).map(({ id }) => id);
  const promote = (release, replaces) => call(page, 'promote', { service: 'policy', release, replaces });

  expect((await promote(theirs, replaces)).status).toBe(200);
  expect((await promote(mine, replaces)).body.error.message).toContain(`is now ${theirs}`);
  expect((await promote(mine, null)).status).toBe(400);
  expect((await promote(theirs, replaces)).status).toBe(200);
  expect((await service()).release).toBe(theirs);
  expect((await promote(mine, theirs)).status).toBe(200);
});

test.concurrent('two people who requeue at once on two replicas put each event back once', async (context) => {
  const { expect } = context;
  const site = await siteFor(context);
  const shop = await site.shop();
  const fail = () => Promise.reject(new Error('The disk is full'));
  const registerHooks = (registry) => registry.addObserver(AfterInvocationEvent, fail, { name: 'record' });
  const worker = await site.serve({ name: 'audit', registerHooks }, { observerRetryDelaysMs: [1] });
  for (const dollars of [1, 2, 3]) await shop.send('credit', { dollars });
  const queue = async () => (await site.operator.queues()).find(({ service }) => service === 'audit');
  await expect.poll(queue, PATIENT).toMatchObject({ waiting: 0, setAside: 3 });
  await worker.close();

  const replicas = [await site.console(), await site.console()];
  const requeue = (page) => call(page, 'requeue', { service: 'audit', observer: 'record' });
  const [first, second] = await Promise.all(replicas.map(requeue));
  expect(first.body + second.body).toBe(3);
  expect(await queue()).toMatchObject({ waiting: 3, setAside: 0 });
});

test('an empty bus reads as empty, also after NATS was down and came back without its store', async (context) => {
  const { expect } = context;
  const own = await startNats();
  context.onTestFinished(() => own.stop());
  const site = await siteFor(context, own);
  const page = await site.console();
  const isUp = async () => (await call(page, 'status')).body.busIsUp;
  const reads = ['chains', 'hooks', 'changes', 'history', 'runs', 'usage', 'queues'];
  const readAll = () => Promise.all(reads.map(async (name) => (await call(page, name)).body));
  const empty = [{ services: [] }, { runs: 0 }, [], null, { runs: [] }, [], []];
  expect(await readAll()).toMatchObject(empty);

  await own.kill();
  const order = () => call(page, 'order', { mode: 'disabled', service: 'policy' });
  await expect.poll(isUp, PATIENT).toBe(false);
  expect(await order()).toMatchObject({ status: 503, body: { error: { message: expect.stringMatching(/^NATS/) } } });
  const started = await project({}, { NATS_URL: own.url }).run(['console', '--port', '0', '--health-port', '0']);
  expect(started).toMatchObject({ code: 1, stderr: expect.stringContaining("Can't connect to NATS") });

  await own.restart({ wipe: true });
  await expect.poll(isUp, PATIENT).toBe(true);
  expect(await readAll()).toMatchObject(empty);
}, 90_000);
