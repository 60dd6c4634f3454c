import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BeforeToolCallEvent, HookRegistry } from 'hookbus';
import { Halt } from 'hookbus/internal/contract';
import { loadBuilds } from 'hookbus/internal/loader';
import { fire } from 'hookbus/testing';
import { afterEach, expect, it, onTestFinished, vi } from 'vitest';
import { project, stillRunning } from '../../cli/support.js';
import { hooks, NO_DROP } from './support.js';

/** A file and its Python, with no worker around them. */

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

const INSTALLED = {
  'site-packages/installed.py': '',
  'site-packages/installed-1.dist-info/METADATA': 'Name: installed\nVersion: 1\n',
  'site-packages/installed-1.dist-info/top_level.txt': 'installed\n',
};
const USE_INSTALLED = 'sys.path.append(os.path.join(os.path.dirname(__file__), "site-packages")); import installed';

function folderOf(files: Record<string, string>): string {
  const { dir } = project({});
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
  return dir;
}

async function load(files: Record<string, string>, entry = 'hooks.py') {
  const dir = folderOf(files);
  const [build] = await loadBuilds([join(dir, entry)]);
  onTestFinished(() => build.python.stop());
  const judge = async (sql: string) =>
    (await fire(build.provider, BeforeToolCallEvent, { toolUse: { name: 'run_sql', input: { sql } } })).event.cancel;
  return { ...build, judge };
}

/** `hooks`, with another method on its provider. */
const withMethod = (source: string, method: string) => source.replace('    def judge', `    ${method}\n$&`);

it.each([
  ['a syntax error', { 'hooks.py': 'x = 1\ndef f(:\n' }, /SyntaxError: .* \(at .*hooks\.py:2\)\. Fix/],
  [
    'a missing package',
    { 'hooks.py': 'import rules', 'rules.py': '\nimport absent' },
    /'absent' \(at .*rules\.py:2\)\. Install it for/,
  ],
  ['no provider', { 'hooks.py': 'x = 1' }, /it has no provider\. End it with/],
  ['an exit', { 'hooks.py': 'import os; os._exit(7)' }, /exited with code 7/],
  ['a wrong setting', { 'hooks.py': hooks('pass').replace('20000', '-1') }, /timeoutMs.*in Python: timeout_ms/],
  ['a warm_up that raises', { 'hooks.py': withMethod(hooks('pass'), 'def warm_up(self): 1 / 0') }, /ZeroDivision/],
  ['a warmUp', { 'hooks.py': withMethod(hooks('pass'), 'def warmUp(self): pass') }, /Use warm_up/],
  ['no file', {}, /there is no such file\. Give the path of a Python file/],
])('says why a file with %s does not load', async (_, files, message) => {
  await expect(load(files)).rejects.toMatchObject({ name: 'SetupError', message: expect.stringMatching(message) });
});

it('refuses a Python that is too old', async () => {
  vi.stubEnv('PYTHONPATH', folderOf({ 'sitecustomize.py': 'import sys; sys.version_info = (3, 9, 0)' }));
  await expect(load({ 'hooks.py': hooks('pass') })).rejects.toThrow('name a Python 3.10 or later');
});

it.each([
  ['is named like the library', 'hookbus.py', '', {}],
  ['is named like a standard module that it imports', 'secrets.py', 'from secrets import token_hex', {}],
  ['imports a module that is named like a standard one', 'hooks.py', 'from email import A', { 'email.py': 'A = 1' }],
])('serves a file that %s, with its own copy of the library', async (_, entry, top, others) => {
  vi.stubEnv('PYTHONPATH', folderOf({ 'hookbus/__init__.py': 'raise ImportError("another version")' }));
  const source = `\uFEFF${hooks(NO_DROP, `${USE_INSTALLED}\n${top}`).replaceAll('\n', '\r\n')}`;
  const { judge } = await load({ ...INSTALLED, ...others, [entry]: source }, entry);
  expect(await judge('DROP')).toBe('No drops');
});

it("keeps a guard's assert statements under PYTHONOPTIMIZE", async () => {
  vi.stubEnv('PYTHONOPTIMIZE', '1');
  const { judge } = await load({ 'hooks.py': hooks('assert "DROP" not in sql') });
  await expect(judge('DROP')).rejects.toThrow('AssertionError');
});

it.each(['def', 'async def'])('runs a warm_up that is a %s before any hook', async (keyword) => {
  const source = hooks('event.cancel = sql in self.denied');
  const { judge } = await load({ 'hooks.py': withMethod(source, `${keyword} warm_up(self): self.denied = ["DROP"]`) });
  expect(await judge('DROP')).toBe(true);
});

it('gives an observer the trail of an invocation', async () => {
  const source = `from hookbus import AfterInvocationEvent
def observe(event):
    raise ValueError(f"{event.trail['refusals']} refusals in {event.trace_id}")
class provider:
    name = "audit"
    def register_hooks(self, registry):
        registry.add_observer(AfterInvocationEvent, observe, with_trail=True)`;
  const registry = new HookRegistry();
  registry.addHook((await load({ 'hooks.py': source })).provider);
  const fields = { traceId: 'abc', trail: { refusals: 2 } };
  const { failure } = await registry.hooks[0].run({ id: 'a', stepId: 'b', context: {}, fields }, new Halt());
  expect(failure.detail).toContain('2 refusals in abc');
});

it('runs calls that arrive together at the same time', async () => {
  const top = 'import threading; all_started = threading.Barrier(20)';
  const { judge } = await load({ 'hooks.py': hooks('all_started.wait(); event.cancel = sql[:2]', top) });
  const names = Array.from({ length: 20 }, (_, number) => String(10 + number));
  for (const length of [2, 100_000]) {
    expect(await Promise.all(names.map((name) => judge(name.padEnd(length))))).toEqual(names);
  }
});

it('lets a hook start and end processes, and ends those that it leaves when Python ends', async () => {
  const top = `import multiprocessing
def work(started):
    started.set()
    time.sleep(200)
def start(method):
    context = multiprocessing.get_context(method)
    process = context.Process(target=work, args=[started := context.Event()])
    process.start()
    started.wait()
    return process`;
  const body = `if sql == "exit": os._exit(0)
        (ended := start(sql)).terminate(); ended.join(); event.cancel = str(start(sql).pid)`;
  const { judge } = await load({ 'hooks.py': hooks(body, top) });
  const left = [await judge('fork'), await judge('spawn')];
  expect(stillRunning(left)).toHaveLength(2);
  await expect(judge('exit')).rejects.toThrow('Python ended');
  await expect.poll(() => stillRunning(left)).toEqual([]);
});

it('starts Python again when a hook is still running 30 s after it was told to stop, and only then', async () => {
  const body = `if sql == "STUCK": time.sleep(200)
        if sql == "HEEDS": event.signal.wait()
        event.cancel = str(os.getpid())`;
  const { python, provider } = await load({ 'hooks.py': hooks(body) });
  const registry = new HookRegistry();
  registry.addHook(provider);
  const run = (sql: string, halt = new Halt()) =>
    registry.hooks[0].run({ id: 'a', stepId: 'b', context: {}, fields: { toolUse: { input: { sql } } } }, halt);
  const pid = async () => (await run('PID')).changes.cancel;
  const stopped = new Halt();
  stopped.halt(undefined);
  const first = await pid();

  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  await run('HEEDS', stopped);
  vi.advanceTimersByTime(60_000);
  const stuck = run('STUCK', stopped);
  vi.advanceTimersByTime(29_999);
  expect(await pid()).toBe(first);
  vi.advanceTimersByTime(1);
  vi.useRealTimers();

  expect(await once(python, 'down')).toEqual(['policy/judge was still running 30 s after it was told to stop']);
  expect(await stuck).toHaveProperty('failure');
  expect(await pid()).not.toBe(first);
  expect(stillRunning([first])).toEqual([]);
});

it("gives a release an id that covers the user's files and the packages' versions, and not their place", async () => {
  const top = `${USE_INSTALLED}
import rules.sql
__import__("comp" + "uted")
open(os.path.join(os.path.dirname(__file__), "policy.txt")).read()`;
  const files = {
    ...INSTALLED,
    'hooks.py': hooks('import lazy', top),
    'rules/sql.py': 'from . import words\n',
    'rules/words.py': 'A = 1\n',
    'lazy.py': 'A = 1\n',
    'computed.py': 'A = 1\n',
    'policy.txt': 'A = 1\n',
  };
  const contents = async (changes = {}) => (await load({ ...files, ...changes })).contents;

  const original = await contents();
  expect(await contents({ 'lazy.py': '\uFEFFA = 1\r\n', 'unused.py': '' })).toBe(original);
  for (const name of ['rules/words.py', 'lazy.py', 'computed.py', 'policy.txt']) {
    expect([name, await contents({ [name]: 'A = 2\n' })]).not.toEqual([name, original]);
  }
  const upgraded = { 'site-packages/installed-1.dist-info/METADATA': 'Name: installed\nVersion: 2\n' };
  expect(await contents(upgraded)).not.toBe(original);
});
