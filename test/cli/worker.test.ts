import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent } from 'hookbus/agent';
import { connectBus, connectOperator } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';
import { type LocalNats, startNats } from 'hookbus/testing';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { expectShortFailure, project, providerFile } from './support.js';

let nats: LocalNats;
beforeAll(async () => {
  nats = await startNats();
});
afterAll(() => nats.stop());

function onBus(files: Record<string, string>) {
  const options = { servers: nats.url, namespace: randomUUID() };
  return { ...project(files, { NATS_URL: nats.url, HOOKBUS_NAMESPACE: options.namespace }), options };
}

async function registered(options: { servers: string; namespace: string }) {
  const operator = await connectOperator(options);
  onTestFinished(() => operator.close());
  return (await operator.services()).map(({ name }) => name);
}

describe('hookbus worker', () => {
  it('serves objects, classes and lists, from TypeScript, ESM and CommonJS outside any project', async () => {
    const guard = 'registerHooks(registry) { registry.addGuard(BeforeToolCallEvent, () => {}); }';
    const { start, options } = onBus({
      'name.ts': "export const name: string = 'typed';",
      'typed.ts': `import { BeforeToolCallEvent, type HookProvider } from 'hookbus';
        import { name } from './name.js';
        await Promise.resolve();
        export default { name, ${guard} } satisfies HookProvider;`,
      'list.mjs': `import { ModelRetryStrategy, SlidingWindowConversationManager } from 'hookbus/agent';
        export default [Object.assign(new ModelRetryStrategy(), { name: 'retry' }),
          class extends SlidingWindowConversationManager { name = 'window'; }];`,
      'common.cjs': `const { BeforeToolCallEvent } = require('hookbus');
        module.exports = class { name = 'common'; ${guard} };`,
    });
    const worker = start(['worker', 'typed.ts', 'list.mjs', 'common.cjs']);
    const [line] = await worker.waitFor(/^.*"service":"common".*\n/m);

    expect(JSON.parse(line)).toMatchObject({ msg: 'ready', replica: expect.stringContaining(`${worker.child.pid}`) });
    expect(await registered(options)).toEqual(['common', 'retry', 'typed', 'window']);
    expect(await worker.stop('SIGINT')).toMatchObject({ code: 0, stdout: '' });
  });

  it('answers all 20 pending requests after SIGTERM, and exits though the file left a timer', async () => {
    const { start, options, dir } = onBus({
      'held.ts': `import { existsSync } from 'node:fs';
        const released = new Promise((resolve) => setInterval(() => existsSync('release') && resolve(), 10));
        let held = 0;
        ${providerFile(
          'held',
          `registry.addGuard(events.BeforeInvocationEvent, async (event) => {
            console.log('holding ' + ++held);
            await released;
            event.cancel = 'answered';
          }, { timeoutMs: 20000 });`,
        )}`,
    });
    const worker = start(['worker', 'held.ts']);
    await worker.waitFor(/ready/);
    const bus = await connectBus(options);
    onTestFinished(() => bus.close());
    const runs = Array.from({ length: 20 }, () => new Agent({ model: new ScriptedModel([]), bus }).invoke('hi'));
    await worker.waitFor(/holding 20/);

    worker.child.kill('SIGTERM');
    await worker.waitFor(/draining/);
    writeFileSync(join(dir, 'release'), '');

    expect((await Promise.all(runs)).map(({ text }) => text)).toEqual(Array(20).fill('answered'));
    expect((await worker.exited).code).toBe(0);
  });

  it('keeps to --concurrency and --max-queue', async () => {
    const hang = "registry.addGuard(events.BeforeInvocationEvent, () => new Promise(() => console.log('busy')));";
    const { start, options } = onBus({ 'slow.ts': providerFile('slow', hang) });
    const worker = start(['worker', 'slow.ts', '--concurrency', '1', '--max-queue', '0']);
    await worker.waitFor(/ready/);
    const bus = await connectBus(options);
    onTestFinished(() => bus.close());
    const invoke = (signal?: AbortSignal) => new Agent({ model: new ScriptedModel([]), bus }).invoke('hi', { signal });
    const controller = new AbortController();
    const first = invoke(controller.signal).catch(() => {});
    await worker.waitFor(/busy/);

    await expect(invoke()).rejects.toMatchObject({ code: 'overloaded' });
    controller.abort();
    await first;
  });

  it('registers nothing when a later file is faulty', async () => {
    const { run, options } = onBus({ 'good.ts': providerFile('good'), 'bad.ts': providerFile('not a name') });
    expectShortFailure(await run(['worker', 'good.ts', 'bad.ts']), /bad\.ts.*"not a name" is not valid/);
    expect(await registered(options)).toEqual([]);
  });

  it('logs in with a user and password from the environment, and never prints the password', async () => {
    const guarded = await startNats({ config: 'authorization { user: team, password: right-secret }' });
    onTestFinished(guarded.stop);
    const { start, run } = project({ 'a.ts': providerFile('a') }, { NATS_URL: guarded.url, NATS_USER: 'team' });

    const refused = await run(['worker', 'a.ts'], { NATS_PASSWORD: 'wrong-secret' });
    expectShortFailure(refused, 'Check the credentials');
    const worker = start(['worker', 'a.ts'], { NATS_PASSWORD: 'right-secret' });
    await worker.waitFor(/ready/);
    expect(refused.stderr + worker.printed.stderr).not.toContain('secret');
  });

  it('says that NATS is missing, or has no JetStream, with a stack trace only on request', async () => {
    const bare = await startNats({ jetstream: false });
    onTestFinished(bare.stop);
    const { run } = project({ 'a.ts': providerFile('a') });
    const [missing, noJetStream, debugged] = await Promise.all([
      run(['worker', 'a.ts']),
      run(['worker', 'a.ts', '--servers', bare.url]),
      run(['worker', 'a.ts'], { HOOKBUS_DEBUG: '1' }),
    ]);
    expectShortFailure(missing, /^error: Can't connect to NATS at 127\.0\.0\.1:1: .*NATS_URL.*\n$/);
    expectShortFailure(noJetStream, /no JetStream.*nats-server -js/);
    expect(debugged.stderr).toMatch(/^\s+at /m);
  });

  it('reports an error that escapes from a file by its place, not its message', async () => {
    const { run } = onBus({ 'a.ts': `${providerFile('a')}\nvoid Promise.reject(new RangeError('private words'));` });
    const result = await run(['worker', 'a.ts']);
    expectShortFailure(result, /uncaught RangeError at .*a\.ts:3.*HOOKBUS_DEBUG/);
    expect(result.stderr).not.toContain('private words');
  });

  it('refuses a file that awaits what never happens', async () => {
    const { run } = project({ 'a.ts': 'await new Promise(() => {});' });
    expectShortFailure(await run(['worker', 'a.ts']), "Can't load a.ts: it awaits something that never happens");
  });

  it('refuses a number that is none', async () => {
    expectShortFailure(
      await project({}).run(['worker', 'a.ts', '--concurrency', '0']),
      /--concurrency.*whole number from 1/,
    );
  });
});
