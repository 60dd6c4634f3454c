import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { AfterInvocationEvent, AfterModelCallEvent, BeforeInvocationEvent, textOf } from 'hookbus';
import { startTelemetry } from 'hookbus/telemetry/sdk';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { get, sample, useBuses } from './rig.js';

const newBus = useBuses();
const pushed = [];
let scrape;

/** One server stands for both a health port and a collector. */
beforeAll(async () => {
  const server = createServer(async (request, response) => {
    if (request.method === 'GET') return telemetry.scrape(request, response);
    pushed.push(await text(request));
    response.end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  vi.stubEnv('OTEL_EXPORTER_OTLP_METRICS_ENDPOINT', url)
    .stubEnv('OTEL_EXPORTER_OTLP_PROTOCOL', 'http/json')
    .stubEnv('OTEL_METRIC_EXPORT_INTERVAL', '250');
  const telemetry = await startTelemetry({ serviceName: 'measured', prometheus: true });
  scrape = () => get(url);
  return async () => {
    await telemetry.shutdown();
    server.close().closeAllConnections();
  };
});
afterAll(() => vi.unstubAllEnvs());

it('counts hops, vetoes, skipped failures and tokens, for Prometheus and OTLP at once', async () => {
  const { serve, connect } = await newBus();
  await serve({
    name: 'policy',
    registerHooks(registry) {
      const judge = (event) => {
        if (textOf(event.messages[0]) === 'SECRET') event.cancel = 'SECRET';
      };
      const fail = () => Promise.reject(new Error('SECRET'));
      registry.addGuard(BeforeInvocationEvent, judge, { name: 'judge' });
      registry.addCallback(BeforeInvocationEvent, fail, { name: 'flaky', onFailure: 'continue' });
    },
  });
  const ask = await connect();
  const waits = [];
  const usages = [];
  const witness = {
    name: 'witness',
    registerHooks(registry) {
      registry.addObserver(BeforeInvocationEvent, ({ decisions }) =>
        waits.push(decisions.find(({ name }) => name === 'judge').durationMs),
      );
      registry.addCallback(AfterModelCallEvent, ({ usage }) => usages.push({ ...usage }));
    },
  };
  for (const prompt of ['hi', 'A rather longer prompt than that', 'SECRET']) await ask(prompt, { hooks: [witness] });
  await expect.poll(() => waits).toHaveLength(3);

  const metrics = await scrape();
  const hop = (part, hookbus_hook, hookbus_outcome) =>
    sample(metrics, `hookbus_hop_duration_${part}`, { hookbus_hook, hookbus_outcome });
  expect(hop('count', 'judge', 'ok')).toBe(2);
  expect(hop('sum', 'judge', 'ok')).toBeCloseTo((waits[0] + waits[1]) / 1000, 6);
  expect(hop('count', 'judge', 'cancelled')).toBe(1);
  expect(sample(metrics, 'hookbus_vetoes_total', { hookbus_hook: 'judge' })).toBe(1);
  expect(sample(metrics, 'hookbus_skipped_failures_total', { hookbus_hook: 'flaky', error_type: 'threw' })).toBe(3);
  const tokens = (gen_ai_token_type) => sample(metrics, 'gen_ai_client_token_usage_sum', { gen_ai_token_type });
  expect(tokens('input')).toBe(usages[0].inputTokens + usages[1].inputTokens);
  expect(tokens('output')).toBe(usages[0].outputTokens + usages[1].outputTokens);
  expect(metrics).not.toContain('SECRET');
  await expect.poll(() => pushed.at(-1)).toContain('"hookbus.vetoes"');
});

it("reads a worker's load, its overloads and an observer's backlog", async () => {
  const { serve, connect } = await newBus();
  const gates = {};
  const [guardGate, observerGate] = ['guard', 'observer'].map((name) => new Promise((open) => (gates[name] = open)));
  await serve(
    { name: 'slow', registerHooks: (registry) => registry.addGuard(BeforeInvocationEvent, () => guardGate) },
    { concurrency: 1, maxQueue: 2 },
  );
  await serve({
    name: 'audit',
    registerHooks: (registry) => registry.addObserver(AfterInvocationEvent, () => observerGate, { name: 'record' }),
  });
  onTestFinished(() => Object.values(gates).forEach((open) => open()));
  const ask = await connect();
  const read = (name, hookbus_service) => async () => sample(await scrape(), `hookbus_${name}`, { hookbus_service });

  const held = [ask(), ask(), ask()];
  await expect.poll(read('worker_queue_depth', 'slow')).toBe(2);
  expect(await read('worker_running', 'slow')()).toBe(1);
  expect(await read('worker_invocations', 'slow')()).toBe(3);
  expect(await read('worker_overloads_total', 'slow')()).toBe(0);
  await expect(ask()).rejects.toMatchObject({ code: 'overloaded' });
  expect(await read('worker_overloads_total', 'slow')()).toBeGreaterThan(0);

  gates.guard();
  await Promise.all(held);
  expect(await read('worker_queue_depth', 'slow')()).toBe(0);
  expect(await read('observer_backlog', 'audit')()).toBe(4);
  gates.observer();
  await expect.poll(read('observer_backlog', 'audit')).toBe(0);
});

it("reads how full a worker's cache is, and counts only what it had no room for", async () => {
  const { serve, connect } = await newBus();
  const registerHooks = (registry) => registry.addGuard(BeforeInvocationEvent, (event) => void event.messages);
  await serve({ name: 'reader', registerHooks }, { cacheBytes: 50_000 });
  const ask = await connect();
  const read = (name) => async () =>
    sample(await scrape(), `hookbus_worker_cache_${name}`, { hookbus_service: 'reader' });
  const prompt = 'x'.repeat(20_000);

  await ask(prompt);
  await ask(prompt);
  await expect.poll(read('bytes')).toBeGreaterThan(40_000);
  expect(await read('evictions_total')()).toBe(0);

  await ask(prompt);
  await expect.poll(read('evictions_total')).toBe(1);
  expect(await read('bytes')()).toBeLessThanOrEqual(50_000);

  await ask(prompt.repeat(3));
  await expect.poll(read('evictions_total')).toBe(2);
});
