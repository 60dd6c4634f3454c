import { randomUUID } from 'node:crypto';
import { AfterInvocationEvent, AfterToolCallEvent, BeforeToolCallEvent, type HookProvider } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { connectBus, connectOperator, serveHooks } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';
import { type LocalNats, startNats } from 'hookbus/testing';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { expectShortFailure, project } from './support.js';

let nats: LocalNats;
beforeAll(async () => {
  nats = await startNats();
});
afterAll(() => nats.stop());

function newBus() {
  const options = { servers: nats.url, namespace: randomUUID() };
  const { run } = project({});
  return {
    options,
    hookbus: (...args: string[]) => run([...args, '--servers', nats.url, '--namespace', options.namespace]),
    serve: async (provider: HookProvider) => {
      const worker = await serveHooks(provider, { ...options, observerRetryDelaysMs: [] });
      onTestFinished(() => worker.close());
      return worker;
    },
  };
}

const pair = (name: string, priority: number): HookProvider => ({
  name,
  priority,
  registerHooks(registry) {
    registry.addCallback(BeforeToolCallEvent, () => {}, { name: 'in' });
    registry.addCallback(AfterToolCallEvent, () => {}, { name: 'out', onFailure: 'continue' });
  },
});

it('lists each chain in running order, and marks a service with no replica', async () => {
  const { hookbus, serve } = newBus();
  const [, , , gone] = await Promise.all([
    serve(pair('late', 20)),
    serve(pair('zeal', 10)),
    serve(pair('zeal', 10)),
    serve({
      name: 'gone',
      version: '1.0\u001b[2J',
      registerHooks: (registry) => registry.addGuard(BeforeToolCallEvent, () => {}, { name: 'veto', tools: ['run_*'] }),
    }),
  ]);
  await gone.close();
  const [text, json] = await Promise.all([hookbus('ls'), hookbus('ls', '--json')]);

  expect(
    text.stdout
      .split('\n')
      .slice(1, 6)
      .map((line) => line.trim().split(/ {2,}/)),
  ).toEqual([
    ['BeforeToolCall', 'zeal/in', 'callback', '10', 'all', 'abort', '2'],
    ['late/in', 'callback', '20', 'all', 'abort', '1'],
    ['gone/veto', 'guard', '0', 'tools=run_*', 'abort', 'NONE'],
    ['AfterToolCall', 'late/out', 'callback', '20', 'all', 'continue', '1'],
    ['zeal/out', 'callback', '10', 'all', 'continue', '2'],
  ]);
  expect(text.stdout).toMatch(/gone has no running worker, so 1 hook will fail closed.*hookbus remove gone/);
  expect(text.stdout).not.toContain('\u001b');
  expect(JSON.parse(json.stdout)).toMatchObject({
    services: [{ name: 'gone', replicas: [] }, { name: 'late' }, { name: 'zeal', replicas: [{}, {}] }],
    events: [
      { event: 'BeforeToolCall', hooks: [{ service: 'zeal' }, { service: 'late' }, { service: 'gone', replicas: 0 }] },
      { event: 'AfterToolCall', hooks: [{ service: 'late' }, { service: 'zeal' }] },
    ],
  });
});

it('removes a service, says that a replica still runs, and refuses an unknown name', async () => {
  const { hookbus, serve } = newBus();
  const worker = await serve(pair('policy', 0));
  const [removed, unknown] = await Promise.all([hookbus('remove', 'policy'), hookbus('remove', 'polcy')]);

  expect(removed).toMatchObject({ code: 0, stdout: expect.stringContaining(`1 running replica: ${worker.replica}`) });
  expectShortFailure(unknown, /No service named "polcy".*hookbus ls/);
  expect((await hookbus('ls')).stdout).toContain('No hook service is registered');
});

it('shows what an observer set aside, and requeues it', async () => {
  const { hookbus, serve, options } = newBus();
  const seen: string[] = [];
  const worker = await serve({
    name: 'audit',
    registerHooks(registry) {
      const failOnce = ({ id }: { id: string }) => {
        if (seen.push(id) === 1) throw new Error('The disk is full');
      };
      registry.addObserver(AfterInvocationEvent, failOnce, { name: 'record' });
    },
  });
  const [bus, operator] = await Promise.all([connectBus(options), connectOperator(options)]);
  onTestFinished(async () => {
    await Promise.all([bus.close(), operator.close()]);
  });
  await new Agent({ model: new ScriptedModel(['Hello']), bus }).invoke('hi');
  await expect.poll(() => operator.queues()).toMatchObject([{ waiting: 0, setAside: 1 }]);

  const [queues, json, aside, misspelt] = await Promise.all([
    hookbus('observers'),
    hookbus('observers', '--json'),
    hookbus('observers', 'audit/record'),
    hookbus('observers', 'requeue', 'audit/recrod'),
  ]);
  expect(queues.stdout).toMatch(/^audit\/record +0 +1 /m);
  expect(JSON.parse(json.stdout)).toMatchObject([{ service: 'audit', observer: 'record', waiting: 0, setAside: 1 }]);
  expect(aside.stdout).toMatch(new RegExp(`AfterInvocation +${seen[0]} +threw`));
  expectShortFailure(misspelt, 'There is no observer "audit/recrod"');

  expect((await hookbus('observers', 'requeue', 'audit/record')).stdout).toBe('Requeued 1 event for audit/record.\n');
  await expect.poll(() => seen).toEqual([seen[0], seen[0]]);

  expectShortFailure(await hookbus('observers', 'delete', 'audit/record'), 'is still registered');
  await worker.close();
  await operator.remove('audit');
  expect((await hookbus('observers', 'delete', 'audit/record')).code).toBe(0);
  expect(await operator.queues()).toEqual([]);
});
