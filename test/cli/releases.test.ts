import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { get, healthUrlOf, useBuses } from '../operator/rig.js';
import { expectShortFailure, project, providerFile } from './support.js';

const newBus = useBuses();
const registered = async (worker) => JSON.parse((await worker.waitFor(/^.*"msg":"(ready|standing by)".*$/m))[0]);

describe("a worker's release", () => {
  const FILES = {
    'hooks.ts': `import { promises, readFileSync } from 'node:fs';
      import { ToolPolicy } from 'hookbus/guards';
      import 'helper';
      import { limit } from './lib/limit.js';
      readFileSync(new URL('./words.txt', import.meta.url));
      await (await promises.open('opened.txt')).close();
      readFileSync('node_modules/helper/rules.txt');
      const later = () => import(/* when needed */ './lazy rules.js');
      await import(['./lib', 'computed.ts'].join('/'));
      export default new ToolPolicy({ file: process.env.POLICY, timeoutMs: 5000 + limit * 0 });`,
    'other.ts': `import './lib/limit.js';\n${providerFile('other')}`,
    'lib/limit.ts': 'export const limit: number = 1;\n',
    'lib/computed.ts': 'export const flag = true;\n',
    'words.txt': 'drop\ntruncate\n',
    'opened.txt': 'a',
    'lazy rules.ts': '',
    'node_modules/helper/rules.txt': 'a',
    'unrelated.txt': 'notes\n',
    'node_modules/helper/package.json': '{ "name": "helper", "version": "1.0.0" }',
    'node_modules/helper/index.js': '',
  };
  const POLICY = 'default: allow\nrules: []\n';

  /** Each run has folders of its own, and the policy lies outside the project, as a mounted one does. */
  async function releaseOf({ files = {}, policy = POLICY, args = [], env = {} } = {}) {
    const { dir, start } = await newBus();
    for (const [name, text] of Object.entries({ ...FILES, ...files })) {
      mkdirSync(dirname(join(dir, name)), { recursive: true });
      writeFileSync(join(dir, name), text);
    }
    const policyFile = join(project({ 'policy.yaml': policy }).dir, 'policy.yaml');
    const worker = start(['worker', ...args, 'hooks.ts'], { POLICY: policyFile, ...env });
    const [, release] = await worker.waitFor(/"service":"tool-policy".*"release":"(\w+)"/);
    await worker.stop();
    return release;
  }

  it('stays the same across paths, line endings, unrelated files and the other services of its process', async () => {
    const crlf = Object.fromEntries(Object.entries(FILES).map(([name, text]) => [name, text.replaceAll('\n', '\r\n')]));
    const releases = [
      await releaseOf(),
      await releaseOf({ files: { ...crlf, 'unrelated.txt': 'more' }, policy: POLICY.replaceAll('\n', '\r\n') }),
      await releaseOf({ args: ['other.ts'] }),
    ];
    expect(new Set(releases).size).toBe(1);
  }, 60_000);

  it('changes with a module, a policy, a file that it reads and the version of a package', async () => {
    const changes = [
      {},
      { policy: POLICY.replace('allow', 'deny') },
      { files: { 'lib/limit.ts': 'export const limit: number = 2;\n' } },
      { files: { 'lib/computed.ts': 'export const flag = false;\n' } },
      { files: { 'words.txt': 'drop\n' } },
      { files: { 'opened.txt': 'b' } },
      { files: { 'lazy rules.ts': '// stricter' } },
      { files: { 'node_modules/helper/rules.txt': 'b' } },
      { files: { 'node_modules/helper/package.json': '{ "name": "helper", "version": "1.0.1" }' } },
    ];
    const releases = [];
    for (const change of changes) releases.push(await releaseOf(change));
    expect(new Set(releases).size).toBe(changes.length);
  }, 90_000);

  it('goes by --release in place of the files, and still by the hooks', async () => {
    const args = ['--release', 'image:1'];
    const release = await releaseOf({ args });
    expect(await releaseOf({ env: { HOOKBUS_RELEASE: 'image:1' }, files: { 'words.txt': 'other' } })).toBe(release);
    expect(await releaseOf({ args: ['--release', 'image:2'] })).not.toBe(release);
    const files = { 'hooks.ts': FILES['hooks.ts'].replace('limit * 0', 'limit') };
    expect(await releaseOf({ args, files })).not.toBe(release);
  }, 60_000);
});

it('refuses a --release whose variable was not set', async () => {
  const { run } = await newBus({ 'a.ts': providerFile('a') });
  expectShortFailure(await run(['worker', 'a.ts', '--release', '--promote']), 'expected the name of a build');
});

it('stands by unready, shows why, and is ready once it is promoted', async () => {
  const guard = (options) =>
    `registry.addGuard(events.BeforeInvocationEvent, (event) => { event.cancel = 'No'; }, { name: 'veto', ${options} });`;
  const { start, run, connect } = await newBus({
    'v1.ts': providerFile('policy', guard('')),
    'v2.ts': providerFile('policy', guard("agents: ['other']")),
  });
  const first = start(['worker', 'v1.ts', '--health-port', '0']);
  const v1 = await registered(first);
  const second = start(['worker', 'v2.ts', '--health-port', '0', '--release', 'v2\u001b[2J']);
  const v2 = await registered(second);
  const ask = await connect();
  const [oldUrl, newUrl] = await Promise.all([first, second].map(healthUrlOf));
  expect(v2).toMatchObject({ msg: 'standing by', service: 'policy', reason: 'it narrows the agents of veto' });
  await expect.poll(() => get(`${newUrl}/readyz`)).toBe('503 standing by');
  expect([await get(`${newUrl}/livez`), await ask()]).toEqual(['200 alive', 'No']);

  const [listed, unknown] = await Promise.all([run(['ls']), run(['promote', 'policy', 'v3'])]);
  expect(listed.stdout).toMatch(new RegExp(`policy +${v1.release} +- +current +${v1.replica}\n`));
  expect(listed.stdout).toMatch(new RegExp(`policy +${v2.release} \\(v2\\S+\\) +- +standing by +${v2.replica}\n`));
  expect(listed.stdout).toContain(`as it narrows the agents of veto. To make it current, run "hookbus promote policy`);
  expectShortFailure(unknown, '"policy" has no release "v3"');
  expect(listed.stdout + unknown.stderr).not.toContain('\u001b');

  const promoted = await run(['promote', 'policy', '--by', 'on-call']);
  expect(promoted.stdout).toContain(`in place of ${v1.release}.\n  It narrows the agents of veto.`);
  expect(await ask()).toBe('Done');
  await expect.poll(() => get(`${newUrl}/readyz`)).toBe('200 ready');
  await expect.poll(() => get(`${oldUrl}/readyz`)).toBe('503 standing by');

  await run(['remove', 'policy']);
  const { stdout } = await run(['ls', '--log']);
  expect(stdout).toMatch(
    /LOG.*\npolicy +registered .*\npolicy +registered .*\npolicy +promoted +on-call .*\npolicy +removed/,
  );
}, 90_000);
