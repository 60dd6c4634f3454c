import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { loadBuilds } from 'hookbus/internal/loader';
import { type LocalNats, startNats, startSpanCollector } from 'hookbus/testing';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { analyst, newBus } from '../../authoring/support.js';
import { childrenOf, expectShortFailure, project, stillRunning } from '../../cli/support.js';
import { ROOT, startProcess } from '../../support/processes.js';

const VENV_PYTHON = join(ROOT, '.cache/venv/bin/python');

/** A file with one guard, given the guard's body and what comes before it. */
const hooks = (body: string, top = '') => `import os, re, sys, time
from hookbus import BeforeToolCallEvent
${top}
class Policy:
    name = "policy"
    def register_hooks(self, registry):
        registry.add_guard(BeforeToolCallEvent, self.judge, name="judge", timeout_ms=20000)
    def judge(self, event):
        sql = event.tool_use["input"]["sql"]
        ${body}
provider = Policy()
`;
const NO_DROP = 'event.cancel = "DROP" in sql and "No drops"';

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

it('is unready while Python is down, leaves its calls to another replica, and comes back as the same release only', async () => {
  const { bus, env } = await newBus(nats.url);
  const dieOnce = 'if sql == "DROP twice" and not os.path.exists("died"): open("died", "w"); os._exit(3)';
  const source = hooks(`${dieOnce}\n        ${NO_DROP}`);
  const [first, second] = [project({ 'hooks.py': source }, env), project({ 'hooks.py': source, died: '' }, env)];
  const worker = first.start(['worker', 'hooks.py', '--health-port', '0']);
  const [url] = await worker.waitFor(/http:\/\/127\.0\.0\.1:\d+/);
  await worker.waitFor(/ready/);
  const readiness = async () => (await (await fetch(`${url}/readyz`)).text()).trim();
  const other = second.start(['worker', 'hooks.py']);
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
});

it.each([
  ['a syntax error', { 'hooks.py': 'x = 1\ndef f(:\n' }, /SyntaxError: .* \(at hooks\.py:2\)\. Fix/],
  [
    'a missing package',
    { 'hooks.py': 'import rules', 'rules.py': '\nimport absent' },
    /'absent' \(at rules\.py:2\)\. Install it for/,
  ],
  ['no provider', { 'hooks.py': 'x = 1' }, /it has no provider\. End it with/],
  ['an exit', { 'hooks.py': 'import os; os._exit(7)' }, /exited with code 7/],
  ['a wrong setting', { 'hooks.py': hooks('pass').replace('20000', '-1') }, /timeoutMs.*in Python: timeout_ms/],
  ['no file', {}, /there is no such file\. Give the path of a Python file/],
])('says why a file with %s does not load', async (_, files, message) => {
  expectShortFailure(await project(files).run(['worker', 'hooks.py']), message);
});

it('says so when there is no such Python', async () => {
  const result = await project({ 'hooks.py': hooks('pass') }).run(['worker', 'hooks.py', '--python', 'no-python']);
  expectShortFailure(result, /no-python did not run it, as there is no such program.*--python/);
});

it("gives a release an id that covers the user's files and the packages' versions, and not their place", async () => {
  const top = `sys.path.append(os.path.join(os.path.dirname(__file__), "site-packages"))
import installed, rules.sql
__import__("comp" + "uted")
open(os.path.join(os.path.dirname(__file__), "policy.txt")).read()`;
  const files = {
    'hooks.py': hooks('import lazy', top),
    'rules/sql.py': 'from . import words\n',
    'rules/words.py': 'A = 1\n',
    'lazy.py': 'A = 1\n',
    'computed.py': 'A = 1\n',
    'policy.txt': 'A = 1\n',
    'site-packages/installed.py': '',
    'site-packages/installed-1.dist-info/METADATA': 'Name: installed\nVersion: 1\n',
    'site-packages/installed-1.dist-info/top_level.txt': 'installed\n',
  };
  async function contents(changes = {}) {
    const { dir } = project({});
    for (const [name, text] of Object.entries({ ...files, ...changes })) {
      mkdirSync(dirname(join(dir, name)), { recursive: true });
      writeFileSync(join(dir, name), text);
    }
    const [build] = await loadBuilds([join(dir, 'hooks.py')]);
    await build.python.stop();
    return build.contents;
  }

  const original = await contents();
  expect(await contents({ 'lazy.py': '\uFEFFA = 1\r\n', 'unused.py': '' })).toBe(original);
  for (const name of ['rules/words.py', 'lazy.py', 'computed.py', 'policy.txt']) {
    expect([name, await contents({ [name]: 'A = 2\n' })]).not.toEqual([name, original]);
  }
  const upgraded = { 'site-packages/installed-1.dist-info/METADATA': 'Name: installed\nVersion: 2\n' };
  expect(await contents(upgraded)).not.toBe(original);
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
