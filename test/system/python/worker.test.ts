import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type LocalNats, startNats, startSpanCollector } from 'hookbus/testing';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { analyst, newBus } from '../../authoring/support.js';
import { childrenOf, expectShortFailure, project, stillRunning } from '../../cli/support.js';
import { ROOT, startProcess } from '../../support/processes.js';
import { hooks, NO_DROP } from './support.js';

const VENV_PYTHON = join(ROOT, '.cache/venv/bin/python');

let nats: LocalNats;
beforeAll(async () => {
  nats = await startNats();
});
afterAll(() => nats.stop());

const ask = async (bus, ...statements: string[]) => (await analyst(statements, { bus }).invoke('go')).text;

it('serves a file whatever it prints, drains when its whole group is signalled, and leaves no Python behind', async () => {
  const { bus, env } = await newBus(nats.url);
  const noise = 'print("reply 1 {} \\ud800"); os.write(1, b"raw"); os.system("echo child"); sys.stdin.read()';
  const slow = 'sql == "SLOW" and (print("judging"), time.sleep(0.5))';
  const worker = project({ 'hooks.py': hooks(`${noise}; ${slow}; ${NO_DROP}`, 'print("loading")') }, env).start([
    'worker',
    'hooks.py',
  ]);
  await worker.waitFor(/ready/);
  const python = childrenOf(worker.child.pid);

  expect(await ask(bus, 'DROP', 'SELECT')).toBe('No drops | Ran SELECT');
  const asked = ask(bus, 'SLOW');
  await worker.waitFor(/judging/);
  process.kill(Number(python[0]), 'SIGINT');
  const stopped = worker.stop('SIGINT');
  expect(await asked).toBe('Ran SLOW');
  expect(await stopped).toMatchObject({ code: 0, stdout: expect.stringMatching(/^loading\n.*raw.*child/s) });
  expect(stillRunning(python)).toEqual([]);
});

it('is unready while Python is down, leaves its calls to another replica, and comes back as the same release only, and dies with the worker', async () => {
  const { bus, env } = await newBus(nats.url);
  const dieOnce = 'if sql == "DROP twice" and not os.path.exists("died"): open("died", "w"); os._exit(3)';
  const spin = 'if sql == "SPIN": print("spinning"); re.match("(a+)+b", "a" * 99)';
  const source = hooks([dieOnce, spin, NO_DROP].join('\n        '));
  const [first, second] = [project({ 'hooks.py': source }, env), project({ 'hooks.py': source, died: '' }, env)];
  const worker = first.start(['worker', 'hooks.py', '--health-port', '0']);
  const other = second.start(['worker', 'hooks.py']);
  const [url] = await worker.waitFor(/http:\/\/127\.0\.0\.1:\d+/);
  await worker.waitFor(/ready/);
  const readiness = async () => (await (await fetch(`${url}/readyz`)).text()).trim();
  await other.waitFor(/ready/);

  writeFileSync(join(first.dir, 'hooks.py'), hooks('pass'));
  while ((await readiness()) === 'ready') expect(await ask(bus, 'DROP twice')).toBe('No drops');
  await worker.waitFor(/exited with code 3.*has changed since this worker started/s);
  expect(await readiness()).toBe('Python is not running');
  for (let turn = 0; turn < 5; turn++) expect(await ask(bus, 'DROP')).toBe('No drops');

  const orphans = childrenOf(other.child.pid);
  await other.stop();
  await expect(ask(bus, 'DROP')).rejects.toMatchObject({ code: 'unavailable' });
  await expect.poll(() => stillRunning(orphans)).toEqual([]);
  writeFileSync(join(first.dir, 'hooks.py'), source);
  await worker.waitFor(/Python is back/);
  expect(await readiness()).toBe('ready');
  await expect.poll(() => ask(bus, 'DROP', 'SELECT')).toBe('No drops | Ran SELECT');

  // This hook holds the interpreter, so Python can't see for itself that the worker has gone.
  const refused = ask(bus, 'SPIN').catch((error) => error);
  await worker.waitFor(/spinning/);
  const spinning = childrenOf(worker.child.pid);
  expect(stillRunning(spinning).join()).toContain('hooks.py');
  worker.child.kill('SIGKILL');
  await expect.poll(() => stillRunning(spinning)).toEqual([]);
  expect(await refused).toMatchObject({ code: 'unavailable' });
});

it('says so when there is no such Python', async () => {
  const result = await project({ 'hooks.py': hooks('pass') }).run(['worker', 'hooks.py', '--python', 'no-python']);
  expectShortFailure(result, /no-python did not run it, as there is no such program.*--python/);
});

const AGENT = `import { tool } from 'hookbus/agent';
  import { ScriptedModel } from 'hookbus/models';
  export default {
    tools: [tool({ name: 'run_sql', description: 'SQL', inputSchema: { type: 'object' }, run: () => 'Ran' })],
    model: new ScriptedModel([
      { toolUses: [{ name: 'run_sql', input: { sql: 'DROP' } }] },
      ({ messages }) => 'Got ' + messages.at(-1).content[0].toolResult.content[0].text,
    ], { repeat: true }),
  };`;

it('hookbus dev nests the spans of a hook under its hop, and reloads when an imported file is saved', async () => {
  const collector = await startSpanCollector();
  onTestFinished(() => collector.stop());
  const tracing = `import rules
from opentelemetry.sdk.trace import TracerProvider
tracer = TracerProvider().get_tracer("policy")`;
  const body =
    'with tracer.start_span("lookup") as span: print(f"parent {span.parent.span_id:016x}"); event.cancel = rules.WHY';
  const { dir, start, run } = project(
    { 'hooks.py': hooks(body, tracing), 'rules.py': 'WHY = "first"', 'agent.ts': AGENT },
    { ...collector.env, OTEL_BSP_SCHEDULE_DELAY: '20' },
  );
  const dev = start([
    'dev',
    'hooks.py',
    '--agent',
    'agent.ts',
    '--port',
    '0',
    '--no-waterfall',
    '--python',
    VENV_PYTHON,
  ]);
  onTestFinished(async () => void (await dev.stop('SIGINT')));
  const [, address] = await dev.waitFor(/run --address (\S+) /);
  const answer = async () => (await run(['run', 'hi', '--address', address])).stdout;

  expect(await answer()).toContain('Got first');
  const [, parent] = await dev.waitFor(/parent (\w{16})/);
  await expect.poll(() => collector.spans.find(({ spanId }) => spanId === parent)?.name).toBe('policy/judge');
  writeFileSync(join(dir, 'rules.py'), 'WHY = "other"');
  await dev.waitFor(/reloaded/);
  expect(await answer()).toContain('Got other');
});

it('hookbus replay runs a Python candidate, and keeps what it prints out of the report', async () => {
  const { bus, env } = await newBus(nats.url);
  const { start, run } = project({ 'hooks.py': hooks(`print("noise"); ${NO_DROP}`) }, env);
  const recorder = start(['record', 'traffic.jsonl', '--event', 'BeforeToolCall', '--limit', '2']);
  await recorder.waitFor(/Recording/);
  await ask(bus, 'DROP', 'SELECT');
  await recorder.exited;

  const { code, stdout } = await run(['replay', 'traffic.jsonl', 'hooks.py', '--json']);
  expect([code, JSON.parse(stdout)]).toMatchObject([2, { compared: 2, same: 1 }]);
});

it('hookbus init --python makes a service whose tests pass, with the library installed by pip', async () => {
  const { dir, run } = project({});
  const made = await run(['init', 'policy', '--python']);
  const steps = made.stdout.split('\n').filter((line) => line.startsWith('  '));
  const env = { npm_config_local_prefix: undefined, npm_config_prefer_offline: 'true', npm_config_audit: 'false' };
  expect(await startProcess('sh', ['-ec', steps.join('\n')], { cwd: dir, env }).exited).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('2 passed'),
  });
});
