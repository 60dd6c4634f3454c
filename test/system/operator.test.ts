import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect as connectNats } from '@nats-io/transport-node';
import { BeforeInvocationEvent, textOf } from 'hookbus';
import { startNats, startSpanCollector } from 'hookbus/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { childrenOf, expectShortFailure, providerFile, stillRunning } from '../cli/support.js';
import { busOn, get, healthUrlOf, refuser, sample, useBuses } from '../operator/rig.js';

const newBus = useBuses();

const AGENT = `import { ScriptedModel } from 'hookbus/models';
  export default { name: 'clerk', model: new ScriptedModel(['Unguarded'], { repeat: true }) };`;

describe('hookbus tail', () => {
  it.each(['SIGKILL', 'SIGSTOP'])(
    'fails no agent after %s, and the agents stop publishing',
    async (signal) => {
      const { serve, connect, start, options } = await newBus();
      await serve(refuser('policy'));
      const ask = await connect();
      const listener = await connectNats({ servers: options.servers });
      onTestFinished(() => listener.close());
      const feed = listener.subscribe(`hookbus.${options.namespace}.tail.feed.*`, { callback() {} });
      const publishedFor = async (invocations) => {
        const before = feed.getReceived();
        const answers = await Promise.all(Array.from({ length: invocations }, () => ask('x'.repeat(10_000))));
        expect(new Set(answers)).toEqual(new Set(['Refused']));
        await listener.flush();
        return feed.getReceived() - before;
      };
      await listener.flush();
      expect(await publishedFor(5)).toBe(0);

      const tail = start(['tail', '--content']);
      await tail.waitFor(/Listening/);
      await expect.poll(() => publishedFor(5)).toBeGreaterThan(0);
      tail.child.kill(signal);
      // The quiet must outlast a second, so that a pause for the rate can't pass for a stop.
      let lastPublishedAt = Date.now();
      const isQuiet = async () => {
        if ((await publishedFor(50)) > 0) lastPublishedAt = Date.now();
        return Date.now() - lastPublishedAt > 2000;
      };
      while (!(await isQuiet()));
    },
    40_000,
  );

  it('ends when its reader has left', async () => {
    const { serve, connect, start } = await newBus();
    await serve(refuser('policy'));
    const ask = await connect();
    const tail = start(['tail']);
    await tail.waitFor(/Listening/);
    tail.child.stdout.destroy();
    await ask();
    expect((await tail.exited).code).toBe(0);
  });
});

describe('hookbus dev', () => {
  const policy = (name, reason = 'reason') =>
    `import { reason } from './reason.js';\n` +
    providerFile(name, `registry.addGuard(events.BeforeInvocationEvent, (event) => { event.cancel = ${reason}; });`);
  const FILES = {
    'policy.ts': policy('policy'),
    'reason.ts': "export const reason = 'First';",
    'other.ts': providerFile('other'),
    'agent.ts': AGENT,
  };

  async function startDev(args, env) {
    const shared = await newBus(FILES);
    const dev = shared.start(['dev', 'policy.ts', ...args], env);
    const [, url] = await dev.waitFor(/ls --servers (\S+)\n/);
    const save = (file, text, outcome) => {
      const from = dev.printed.stderr.length;
      writeFileSync(join(shared.dir, `${file}~`), text);
      renameSync(join(shared.dir, `${file}~`), join(shared.dir, file));
      return expect.poll(() => dev.printed.stderr.slice(from)).toMatch(outcome);
    };
    return { ...shared, dev, url, save };
  }

  it('reloads on each save, never skips the guard, and keeps the old worker if a save is faulty', async () => {
    const { dev, url, save, dir, connect, operator } = await startDev(['policy.ts', 'other.ts']);
    const ask = await connect({ servers: url });
    const answers = new Set();
    const traffic = new AbortController();
    const asking = (async () => {
      while (!traffic.signal.aborted) answers.add(await ask().catch(String));
    })();
    onTestFinished(() => traffic.abort());

    await save('reason.ts', "export const reason = 'Second';", /\| reloaded/);
    expect(await ask()).toBe('Second');
    await save('reason.ts', 'export const reason = ;', /Not reloaded.*Unexpected token \(at reason\.ts:1\)/);
    await save('reason.ts', "export { reason } from './more/reason.js';", /Not reloaded.*was not found/);
    expect(await ask()).toBe('Second');
    mkdirSync(join(dir, 'more'));
    await save('more/reason.ts', "export const reason = 'Third';", /\| reloaded/);
    expect(await ask()).toBe('Third');
    await save('policy.ts', policy('other'), /Not reloaded.*Another file defines the service "other"/);
    await save('policy.ts', "console.log('stuck'); await new Promise(() => setInterval(() => {}, 99));", /stuck/);
    await save('policy.ts', policy('policy', "'Fourth'"), /\| reloaded/);
    expect(await ask()).toBe('Fourth');
    writeFileSync(join(dir, 'policy.ts'), policy('policy', "'Fifth'"));
    await expect.poll(() => dev.printed.stderr.match(/\| reloaded/g)).toHaveLength(4);
    expect(await ask()).toBe('Fifth');

    traffic.abort();
    await asking;
    expect(answers).toEqual(new Set(['First', 'Second', 'Third', 'Fourth', 'Fifth']));
    const children = childrenOf(dev.child.pid);
    expect(stillRunning(children).filter((line) => line.includes('policy.ts'))).toHaveLength(2);
    expect(dev.printed.stderr).not.toContain('The worker has ended');
    expect(await operator.services()).toEqual([]);
    expect((await dev.stop('SIGINT')).code).toBe(0);
    expect(stillRunning(children)).toEqual([]);
  });

  it("follows a service's new name, draws each run, and passes the spans on", async () => {
    const collector = await startSpanCollector();
    onTestFinished(() => collector.stop());
    const { dev, save, run } = await startDev(['--agent', 'agent.ts', '--port', '0'], collector.env);
    const [, address] = await dev.waitFor(/run --address (\S+) /);
    const ask = async () => JSON.parse((await run(['run', 'hi', '--json', '--address', address])).stdout).text;

    expect(await ask()).toBe('First');
    const [, traceId] = await dev.waitFor(/BeforeInvocation +policy\/\S+ .*━.* cancelled\n[^]*Trace id: (\w+)/);
    await expect.poll(() => collector.spans.map((span) => span.traceId)).toContain(traceId);

    await save('policy.ts', policy('renamed', "'Renamed'"), /\| reloaded/);
    expect(await ask()).toBe('Renamed');
    await dev.waitFor(/BeforeInvocation +renamed\//);
    expect(dev.printed.stdout.match(/invoke_agent clerk/g)).toHaveLength(2);
  });
});

describe('hookbus worker', () => {
  it("logs a failure on one inert line, with its span's ids", async () => {
    const collector = await startSpanCollector();
    onTestFinished(() => collector.stop());
    const name = 'Odd\n{"level":"info","msg":"forged"}\u001b[2J\u009b\u2028';
    const thrower = `registry.addGuard(events.BeforeInvocationEvent, () => {
      throw Object.assign(new Error('SECRET'), { name: ${JSON.stringify(name)} });
    });`;
    const { start, run } = await newBus({ 'policy.ts': providerFile('policy', thrower), 'agent.ts': AGENT });
    const worker = start(['worker', 'policy.ts'], collector.env);
    const agent = start(['agent', 'agent.ts', '--port', '0'], collector.env);
    const [[, address]] = await Promise.all([agent.waitFor(/"address":"([^"]+)"/), worker.waitFor(/"ready"/)]);
    await run(['run', 'hi', '--address', address]);

    const { stderr } = await worker.stop('SIGTERM');
    const entries = stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const { traceId, spanId } = collector.spans.find(
      ({ kind, name }) => kind === 'server' && name.startsWith('policy/'),
    );
    expect(entries.map(({ msg }) => msg)).toEqual(['ready', 'A hook failed', 'draining', 'stopped']);
    expect(entries[1]).toMatchObject({ trace_id: traceId, span_id: spanId, error: name });
    expect(stderr.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u2028]|SECRET/u);
  });

  it.runIf(process.platform === 'linux')('idles under 100 MB after compiling its file', async () => {
    const nats = await startNats();
    onTestFinished(() => nats.stop());
    const { start, dir } = await busOn(nats, { 'policy.ts': providerFile('policy') });
    const worker = start(['worker', 'policy.ts'], { XDG_CACHE_HOME: join(dir, 'empty-cache') });
    await worker.waitFor(/"ready"/);
    const residentBytes = () =>
      /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${worker.child.pid}/status`, 'utf8'))[1] * 1024;
    await expect.poll(residentBytes).toBeLessThan(100e6);
  });
});

describe('a candidate', () => {
  it('never stands in for a live service that has no worker', async () => {
    const { serve, connect } = await newBus();
    await serve(refuser('policy'), { shadow: true });
    await (await serve(refuser('policy'))).close();
    const ask = await connect();
    await expect(ask()).rejects.toMatchObject({ code: 'unavailable', service: 'policy' });
  });

  it('blocks nothing once it is killed, and is then taken out alone', async () => {
    const { serve, connect, start, run, operator } = await newBus({
      'next.ts': providerFile('policy', "registry.addGuard(events.BeforeInvocationEvent, () => {}, { name: 'veto' });"),
    });
    await serve(refuser('policy'));
    const worker = start(['worker', 'next.ts', '--shadow']);
    await worker.waitFor(/"msg":"ready"/);
    await worker.stop('SIGKILL');

    const ask = await connect();
    expect(await ask()).toBe('Refused');
    const { stdout } = await run(['ls']);
    expect(stdout).toMatch(/policy\/veto \(candidate\) +guard \(shadow\) .* NONE/);
    expect(stdout).toMatch(/The candidate of policy has no running worker.*"hookbus remove policy --shadow"/);
    expect((await run(['remove', 'policy', '--shadow'])).code).toBe(0);
    expect(await operator.services()).toMatchObject([{ name: 'policy', candidate: false }]);
  });
});

describe('the health port', () => {
  const HELD_GUARD = `const fs = require('node:fs');
  registry.addGuard(events.BeforeInvocationEvent, () => new Promise((resolve) => {
    fs.writeFileSync('entered', '');
    setInterval(() => fs.existsSync('release') && resolve(), 10);
  }), { timeoutMs: 20000 });`;

  it('is alive throughout, and unready while it starts, while NATS is away and while it drains', async () => {
    const nats = await startNats();
    onTestFinished(() => nats.stop());
    const { start, run, connect, dir } = await busOn(nats, { 'policy.ts': providerFile('policy', HELD_GUARD) });

    await nats.kill('SIGSTOP');
    const worker = start(['worker', 'policy.ts'], { HOOKBUS_HEALTH_PORT: '0', HOOKBUS_HEALTH_HOST: '' });
    const url = await healthUrlOf(worker);
    const probe = () => Promise.all([get(`${url}/livez`), get(`${url}/readyz`)]);
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
    expect(await probe()).toEqual(['200 alive', '503 starting']);
    await nats.kill('SIGCONT');
    await expect.poll(probe).toEqual(['200 alive', '200 ready']);
    expectShortFailure(await run(['worker', 'policy.ts', '--health-port', new URL(url).port]), 'it is in use');

    await nats.kill();
    await expect.poll(probe).toEqual(['200 alive', '503 NATS is not reachable']);
    await nats.restart();
    await expect.poll(probe).toEqual(['200 alive', '200 ready']);

    const answer = (await connect())();
    await expect.poll(() => existsSync(join(dir, 'entered'))).toBe(true);
    expect(sample(await get(`${url}/metrics`), 'hookbus_worker_running', { hookbus_service: 'policy' })).toBe(1);
    const stopped = worker.stop('SIGTERM');
    await expect.poll(probe).toEqual(['200 alive', '503 draining']);
    writeFileSync(join(dir, 'release'), '');
    expect(await answer).toBe('Done');
    expect((await stopped).code).toBe(0);
  });
});

describe('hookbus ls', () => {
  const callback = (name, more = {}) => ({
    name,
    ...more,
    registerHooks: (registry) => registry.addCallback(BeforeInvocationEvent, () => {}, { name: 'edit' }),
  });

  it('sums what the replicas did, and points out ties between enforced callbacks', async () => {
    const { serve, connect, run, operator } = await newBus();
    const judge = (event) => {
      if (textOf(event.messages[0]) === 'fail') throw new Error('Broken');
      if (textOf(event.messages[0]) === 'refuse') event.cancel = true;
    };
    const policy = {
      name: 'policy',
      registerHooks: (registry) => registry.addGuard(BeforeInvocationEvent, judge, { name: 'judge' }),
    };
    const callbacks = [callback('b'), callback('a'), callback('later', { priority: 1 }), callback('off')];
    await Promise.all([
      ...[policy, policy, ...callbacks].map((one) => serve(one)),
      serve(callback('a'), { shadow: true }),
    ]);
    await operator.order('disabled', { service: 'off', by: 'ada' });
    const ask = await connect();
    await Promise.allSettled(['pass', 'pass', 'pass', 'refuse', 'refuse', 'fail'].map((prompt) => ask(prompt)));

    const [text, json] = await Promise.all([run(['ls']), run(['ls', '--json'])]);
    expect(text.stdout).toMatch(/^policy\/judge +6 +2 +1 +[\d.]+ +[\d.]+$/m);
    expect(text.stdout).toMatch(/^off\/edit +0 +0 +0 +- +-$/m);
    expect(text.stdout).toContain('On BeforeInvocation, a/edit and b/edit tie at priority 0');
    const { ties, events } = JSON.parse(json.stdout);
    expect(ties).toEqual([{ event: 'BeforeInvocation', priority: 0, hooks: ['a/edit', 'b/edit'] }]);
    expect(events[0].hooks.at(-1).stats).toMatchObject({ runs: 6, refusals: 2, failures: 1 });
  });
});
