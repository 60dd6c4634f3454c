import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { send } from '../console/send.js';
import { httpClient } from '../service/http-client.js';
import { childrenOf, expectShortFailure, project, providerFile, stillRunning } from './support.js';

const FILES = {
  'policy.ts': providerFile(
    'policy',
    "registry.addGuard(events.BeforeInvocationEvent, (event) => { event.cancel = 'Closed today'; });",
  ),
  'agent.ts': `import { ScriptedModel } from 'hookbus/models';
    export default { model: new ScriptedModel(['Unguarded'], { repeat: true }) };`,
};
const DEV = ['dev', 'policy.ts', '--agent', 'agent.ts', '--port', '0', '--no-waterfall'];

describe('hookbus dev', () => {
  it('runs on a NATS of its own, makes the agent require the workers, and stops in order', async () => {
    const { start, run } = project(FILES, { NATS_CREDS: 'meant-for-another-nats.creds' });
    const dev = start(DEV);
    const [, servers = '', address = ''] = await dev.waitFor(/ls --servers (\S+)\n.*run --address (\S+) /);
    const children = childrenOf(dev.child.pid);
    const ask = async () => {
      const { stdout, stderr } = await run(['run', 'hi', '--address', address]);
      return stdout + stderr;
    };

    const [, consoleUrl] = await dev.waitFor(/Console +(http:\S+)/);
    const headers = { 'content-type': 'application/json' };
    const shown = async (name) =>
      (await fetch(`${consoleUrl}/api/${name}`, { method: 'POST', headers, body: '{}' })).json();
    expect(await shown('chains')).toMatchObject({ services: [{ name: 'policy' }] });
    expect(await shown('status')).toMatchObject({ hasAgents: true });
    expect(await shown('inbox')).toMatchObject({ questions: [], problems: [] });

    expect(await ask()).toContain('Closed today');
    await run(['remove', 'policy', '--servers', servers], { NATS_CREDS: '' });
    expect(await ask()).toMatch(/error: .*policy.*requir/);

    const { code, stderr } = await dev.stop('SIGINT');
    expect(code).toBe(0);
    expect(stderr).toMatch(/^policy\.ts \| ready service=policy replica=/m);
    expect(stderr).toMatch(/^agent\.ts {2}\| stopped\npolicy\.ts \| draining/m);
    expect(stderr).toContain('method=Invoke');
    expect(stderr).not.toContain('method=ListSessions');
    expect(children.length).toBeGreaterThanOrEqual(3);
    expect(stillRunning(children)).toEqual([]);
  });

  it("sends the approver's attributes from its console, as the guide's guard wants", async () => {
    const guide = readFileSync(new URL('../../docs/guides/approvals.md', import.meta.url), 'utf8');
    const { start, run } = project({
      'policy.ts': /```ts\n(\/\/ approve-refunds\.ts\n.*?)```/s.exec(guide)[1],
      'agent.ts': `import { tool } from 'hookbus/agent';
        import { ScriptedModel } from 'hookbus/models';
        const refund = tool({ name: 'refund', description: 'Refunds', inputSchema: { type: 'object' }, run: () => 'Paid' });
        export default { tools: [refund], model: new ScriptedModel([{ toolUses: [{ name: 'refund' }] }, 'Done']) };`,
    });
    const dev = start([...DEV, '--console-attribute', 'role=manager', '--console-attribute', 'desk=a=b']);
    const [, address, url] = await dev.waitFor(/run --address (\S+) .*\n.*Console +(http:\S+)/);
    await run(['run', 'Refund order 7', '--address', address]);

    const [{ sessionId, id }] = (await send(`${url}/api/inbox`)).body.questions;
    const answered = await send(`${url}/api/answer`, {
      body: JSON.stringify({ address, sessionId, id, approve: true }),
    });
    expect(answered.body).toEqual({ stopReason: 'end_turn', questionsLeft: 0, refusedBy: [] });
  });

  it('keeps its HTTP port and origins when a renamed service restarts the agent', async () => {
    const { start, dir } = project(FILES);
    const dev = start([...DEV, '--http-port', '0', '--allow-origin', 'http://localhost:5173']);
    const [, url] = await dev.waitFor(/curl (\S+)\/v1\/invoke/);
    const ask = (origin: string) => httpClient(url).invoke({ prompt: 'hi' }, { origin });
    expect((await ask('http://localhost:5173')).json.cancelledBy.service).toBe('policy');

    writeFileSync(join(dir, 'policy.ts'), FILES['policy.ts'].replace("'policy'", "'renamed'"));
    await dev.waitFor(/reloaded/);
    expect((await ask('http://localhost:5173')).json.cancelledBy.service).toBe('renamed');
    expect((await ask('http://localhost:5174')).outcome).toBe('403 origin');
  });

  it('goes on when a worker dies, and leaves nothing behind when it is killed itself', async () => {
    const dev = project(FILES).start([...DEV, 'policy.ts']);
    await dev.waitFor(/Running/);
    const children = childrenOf(dev.child.pid);
    const [, workerPid] = await dev.waitFor(/replica=\S+-(\d+)-\w+ release/);
    process.kill(Number(workerPid), 'SIGKILL');
    await dev.waitFor(/The worker has ended.*SIGKILL/);
    expect(stillRunning(children)).toHaveLength(children.length - 1);

    await dev.stop('SIGKILL');
    await expect.poll(() => stillRunning(children)).toEqual([]);
  });

  it("ends it all with a child's message, even while another is still loading", async () => {
    const dev = project({
      'slow.ts': `import { writeFileSync } from 'node:fs';
        console.log('loading', process.pid);
        writeFileSync('loading', '');
        await new Promise(() => setInterval(() => {}, 1000));`,
      'bad.ts': `import { existsSync } from 'node:fs';
        await new Promise((resolve) => setInterval(() => existsSync('loading') && resolve(), 10));
        throw new Error('No key');`,
    }).start(['dev', 'slow.ts', 'bad.ts']);
    const [, pid = ''] = await dev.waitFor(/loading (\d+)\n/);

    expectShortFailure(await dev.exited, /^error: The worker for bad\.ts did not start\. .*No key \(at bad\.ts:3\)/m);
    expect(stillRunning([pid])).toEqual([]);
  });

  it('refuses a port in use, two files with one service name, and agent options with no agent', async () => {
    const taken = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void taken.close());
    await once(taken, 'listening');
    const { port } = taken.address() as AddressInfo;
    const { run } = project({ ...FILES, 'copy.ts': FILES['policy.ts'] });
    const [inUse, clash, noAgent, noConsole] = await Promise.all([
      run(['dev', '--agent', 'agent.ts', '--port', `${port}`, '--no-waterfall']),
      run(['dev', 'policy.ts', 'copy.ts']),
      run(['dev', 'policy.ts', '--port', '0']),
      run([...DEV, '--no-console', '--console-attribute', 'role=manager']),
    ]);

    expectShortFailure(inUse, new RegExp(`^error: The agent for agent\\.ts did not start.*${port}`, 'm'));
    expectShortFailure(clash, 'policy.ts and copy.ts both define the service "policy"');
    expectShortFailure(noAgent, 'Name its file with --agent');
    expectShortFailure(noConsole, 'without --no-console');
  });
});
