import { createHash, randomUUID } from 'node:crypto';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { connectKeyValue } from 'hookbus/bus';
import { startNats } from 'hookbus/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { agentWith, call, PLACES, useNats } from '../../test/rig.js';
import { Meter } from './meter.js';
import { RateLimit } from './rate-limit.js';
import { currentTally, MEMORY_MS } from './tally.js';
import { TokenBudget } from './token-budget.js';

const { place, connection } = useNats();

/** So long that no window ends during a test. */
const per = 366 * 86_400_000;

function closing(provider) {
  onTestFinished(() => provider.close());
  return provider;
}

const ask = (placed, tenant) => agentWith(placed, ['ok']).agent.invoke('Go', { attributes: { tenant } });
const meterOn = (nats) => closing(new Meter('meter', { by: 'tenant', per, nats }));
const eventFor = (tenant, id = randomUUID()) => ({
  id,
  shadow: false,
  context: { attributes: { tenant } },
  signal: new AbortController().signal,
});
const modelThat = (generate) => ({ modelId: 'm', provider: 'p', generate });
const reply = { message: { role: 'assistant', content: [{ text: 'ok' }] }, stopReason: 'end_turn' };

describe.each(PLACES)('%s', (where) => {
  test('three replicas together admit exactly the limit', async () => {
    const nats = connection();
    const replicas = [1, 2, 3].map(() => closing(new RateLimit({ by: 'tenant', limit: 10, per, nats })));
    const shared = where === 'remote' && (await place(where, ...replicas));
    const results = await Promise.all(
      Array.from({ length: 30 }, (_, index) => ask(shared || { hooks: [replicas[index % 3]] }, 'a')),
    );
    expect(results.filter(({ text }) => text === 'ok')).toHaveLength(10);
    expect(results.filter(({ text }) => text.startsWith('The rate limit is reached'))).toHaveLength(20);
  });

  test('a budget counts all kinds of token, and then keeps the prompt out', async () => {
    const usage = { inputTokens: 200, outputTokens: 100, cacheReadInputTokens: 100, cacheWriteInputTokens: 100 };
    const budget = closing(new TokenBudget({ by: 'tenant', limit: 1000, per, nats: connection() }));
    const placed = { ...(await place(where, budget)), model: modelThat(async () => ({ ...reply, usage })) };
    const { agent } = agentWith(placed, []);
    const attributes = { tenant: 'a' };
    expect((await ask(placed, 'a')).text).toBe('ok');
    expect((await agentWith(placed, []).agent.invoke('long '.repeat(500), { attributes })).text).toContain(
      'too little left',
    );
    expect((await ask(placed, 'a')).text).toBe('ok');
    expect((await agent.invoke('Go', { attributes })).text).toMatch(/^The token budget \D+ renews at \S+Z\.$/);
    expect(agent.messages).toEqual([]);
    expect((await ask(placed, 'b')).text).toBe('ok');
  });
});

test("the MCP gateway's steps are not charged", async () => {
  const hooks = [closing(new TokenBudget({ by: 'tenant', limit: 1000, per, nats: connection() }))];
  const model = { ...modelThat(async () => reply), modelId: 'mcp-client' };
  const { agent } = agentWith({ hooks, model }, []);
  expect((await agent.invoke('long '.repeat(1000), { attributes: { tenant: 'a' } })).text).toBe('ok');
  expect((await ask({ hooks }, 'a')).text).toBe('ok');
});

test.each([RateLimit, TokenBudget])('each value can have a limit of its own: %#', async (Limit) => {
  const plans = new Map([
    ['gold', Infinity],
    ['free', 0],
    ['broken', Number.NaN],
  ]);
  const limit = async (_tenant, { attributes }) => plans.get(attributes.plan);
  const hooks = [closing(new Limit({ by: 'tenant', limit, limits: { 7: 9000, banned: 0 }, per, nats: connection() }))];
  const stopOf = async (tenant, plan) =>
    (await agentWith({ hooks }, ['ok']).agent.invoke('Go', { attributes: { tenant, plan } })).stopReason;
  expect(await stopOf(7, 'free')).toBe('end_turn');
  expect(await stopOf('banned', 'gold')).toBe('cancelled');
  expect(await stopOf('a', 'gold')).toBe('end_turn');
  expect(await stopOf('constructor', 'free')).toBe('cancelled');
  for (const plan of ['broken', 'unknown']) await expect(stopOf('a', plan)).rejects.toThrow('gave no limit');
});

test('a monthly limit lasts until the first of the next month, however long this one is', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const nats = connection();
  const hooks = [closing(new RateLimit({ by: 'tenant', limit: 1, per: 'month', nats }))];
  for (const [first, next] of [
    ['2027-12', '2028-01'],
    ['2028-01', '2028-02'],
    ['2028-02', '2028-03'],
  ]) {
    const renewal = `${next}-01T00:00:00.000Z`;
    vi.setSystemTime(`${first}-01T00:00:00.000Z`);
    expect((await ask({ hooks }, 'a')).text).toBe('ok');
    vi.setSystemTime(Date.parse(renewal) - 1);
    expect((await ask({ hooks }, 'a')).text).toBe(`The rate limit is reached. Try again after ${renewal}.`);
  }
  const { streams } = await jetstreamManager(closing(await connect({ servers: nats.servers })));
  const { config } = await streams.info(`KV_hookbus_${nats.namespace}_rate-limit_month`);
  expect(config.max_age).toBe((31 * 86_400_000 + MEMORY_MS) * 1e6);
});

test('a count that release 0.2.0 stored still counts', async () => {
  const nats = connection();
  const store = closing(await connectKeyValue({ ...nats, bucket: 'token-budget_31622400000', ttlMs: per + 120_000 }));
  const key = createHash('sha256').update('["token-budget",false,"tenant","a"]').digest('base64url');
  const record = `{"version":1,"windowStart":${Date.now() - (Date.now() % per)},"used":1000,"charged":[]}`;
  await store.update(key, () => record, new AbortController().signal);
  const hooks = [closing(new TokenBudget({ by: 'tenant', limit: 9000, limits: { a: 1000, b: 1000 }, per, nats }))];
  expect((await ask({ hooks }, 'a')).text).toContain('too little left');
  expect((await ask({ hooks }, 'b')).text).toBe('ok');
});

test('a limit on some tools refuses only those', async () => {
  const limit = closing(
    new RateLimit({ by: 'tenant', limit: 1, per, counts: 'toolCalls', tools: ['pay'], nats: connection() }),
  );
  const { agent, ran } = agentWith({ hooks: [limit] }, [call('pay'), call('pay'), call('read_file'), 'ok']);
  await agent.invoke('Go', { attributes: { tenant: 7 } });
  expect(ran).toEqual(['pay', 'read_file']);
});

test.each(['reports no usage', 'is aborted'])('a model call that %s is charged an estimate', async (what) => {
  const nats = connection();
  const stop = new AbortController();
  const model = modelThat(async () => {
    if (what === 'reports no usage') return reply;
    stop.abort();
    throw stop.signal.reason;
  });
  const { agent } = agentWith(
    { hooks: [closing(new TokenBudget({ name: 'meter', by: 'tenant', limit: 9000, per, nats }))], model },
    [],
  );
  await Promise.allSettled([agent.invoke('word'.repeat(1000), { attributes: { tenant: 'a' }, signal: stop.signal })]);
  expect((await meterOn(nats).read(eventFor('a'))).used).toBeGreaterThanOrEqual(1000);
});

test.each([RateLimit, TokenBudget])('a caller without the attribute is refused: %#', async (Limit) => {
  const hooks = [closing(new Limit({ by: 'tenant', limit: 1000, per, nats: connection() }))];
  for (const tenant of [undefined, null, '', {}])
    expect((await ask({ hooks }, tenant)).text).toContain('no "tenant" attribute');
});

test('an event that reaches two replicas is charged once, and admitted both times', async () => {
  const nats = connection();
  const meters = [meterOn(nats), meterOn(nats)];
  const event = eventFor('a');
  expect(await Promise.all(meters.map((meter) => meter.charge(event, 5, 5)))).toEqual([undefined, undefined]);
  expect((await meters[0].read(event)).used).toBe(5);
});

test('a looser limit of the same name, as a sub-agent may have, lets no event past a stricter one', async () => {
  const nats = connection();
  const [loose, strict] = [meterOn(nats), meterOn(nats)];
  const events = [1, 2, 3].map(() => eventFor('a'));
  for (const event of events) await loose.charge(event, 1, 100);
  const refusals = await Promise.all(events.map((event) => strict.charge(event, 1, 2)));
  expect(refusals.map(Boolean)).toEqual([false, false, true]);
});

test("a busy caller's record keeps only the charges whose events can still come again", async () => {
  const meter = meterOn(connection());
  const start = Date.now();
  const clock = vi.spyOn(Date, 'now');
  onTestFinished(() => clock.mockRestore());
  const events = Array.from({ length: 300 }, () => eventFor('a'));
  for (const [index, event] of events.entries()) {
    clock.mockReturnValue(start + index * 50);
    await meter.charge(event, 1);
  }
  // This one came almost twice the default timeout ago.
  await meter.charge(events[101], 1);
  const { used, charged } = await meter.read(events[0]);
  expect([used, charged.length]).toEqual([300, 200]);
});

test('a model that reports a usage of nothing is charged an estimate', async () => {
  const hooks = [closing(new TokenBudget({ by: 'tenant', limit: 1000, per, nats: connection() }))];
  const message = { role: 'assistant', content: [{ text: 'word '.repeat(1000) }] };
  const model = modelThat(async () => ({ ...reply, message, usage: { inputTokens: 0, outputTokens: 0 } }));
  await ask({ hooks, model }, 'a');
  expect((await ask({ hooks, model }, 'a')).stopReason).toBe('cancelled');
});

test('no value reaches the count of another, nor a shadow hook the live count', async () => {
  const meter = meterOn(connection());
  const tenants = ['a', 'A', 'a.b', 'a_b', 'a b', '*', '>', '\n', '\ud800', '\ud801', '\ufffd', 'x'.repeat(100_000)];
  const events = [...tenants.map((tenant) => eventFor(tenant)), { ...eventFor('a'), shadow: true }];
  for (const event of events) expect(await meter.charge(event, 1, 1)).toBeUndefined();
});

test('records carry a version, and their bucket expires them', async () => {
  const nats = connection();
  await meterOn(nats).charge(eventFor('a'), 3);
  const { streams } = await jetstreamManager(closing(await connect({ servers: nats.servers })));
  const stream = `KV_hookbus_${nats.namespace}_meter_${per}`;
  expect((await streams.info(stream)).config.max_age).toBe((per + MEMORY_MS) * 1e6);
  expect((await streams.getMessage(stream, { seq: 1 })).json()).toMatchObject({ version: 1, used: 3 });
});

test('a new window starts from zero, and a slow clock does not reopen the old one', () => {
  const stored = JSON.stringify({ version: 1, windowStart: 60_000, used: 4, charged: [['e', 119_000]] });
  expect(currentTally(stored, 60_000, 120_000)).toMatchObject({ used: 0, charged: [['e', 119_000]] });
  expect(currentTally(stored, 60_000, 119_000 + MEMORY_MS).charged).toEqual([]);
  expect(currentTally(stored, 60_000, 59_000)).toMatchObject({ used: 4, windowStart: 60_000 });
  expect(() => currentTally('{"version":2}', 60_000, 0)).toThrow('not in format 1');
});

test('nothing is admitted while the store is away, and counting goes on when it is back empty', async () => {
  const server = await startNats();
  onTestFinished(server.stop);
  const hooks = [
    closing(new RateLimit({ by: 'tenant', limit: 1, per, timeoutMs: 500, nats: { servers: server.url } })),
  ];
  const admitted = () => vi.waitFor(async () => expect((await ask({ hooks }, randomUUID())).text).toBe('ok'), 15_000);
  const refused = () => expect(ask({ hooks }, 'a')).rejects.toMatchObject({ name: 'HookError', service: 'rate-limit' });

  await server.kill();
  await refused();
  await server.restart();
  await admitted();
  await server.kill();
  await refused();
  await server.restart({ wipe: true });
  await admitted();
});

test('options are strict', () => {
  expect(() => new RateLimit({ by: 'tenant', limit: 1, per: 60 })).toThrow('per');
  expect(() => new TokenBudget({ by: 'tenant', limit: 1, per: 'day', nats: { server: 'x' } })).toThrow('"server"');
});
