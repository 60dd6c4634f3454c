import { appendFileSync, cpSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT, startProcess } from '../support/processes.js';

const LEFT_OUT = new Set(['node_modules', 'dist', 'docs', '.git', '.turbo', '.cache']);

function copyOfRepository(): string {
  const copy = mkdtempSync(join(tmpdir(), 'hookbus-workspaces-'));
  onTestFinished(() => rmSync(copy, { recursive: true }));
  cpSync(ROOT, copy, { recursive: true, filter: (path) => !LEFT_OUT.has(basename(path)) });
  return copy;
}

function runScript(cwd: string, script: string, ...args: string[]) {
  return startProcess(process.execPath, [join(ROOT, 'scripts', script), ...args], { cwd }).exited;
}

test('an import that a manifest does not name fails the check, until the manifest is written again', async () => {
  const copy = copyOfRepository();
  appendFileSync(join(copy, 'libs/sessions/src/index.ts'), "import type { Model } from 'hookbus/models';\n");
  appendFileSync(join(copy, 'libs/scaffold/src/create-project.ts'), "await import('yaml');\n");
  appendFileSync(join(copy, 'libs/loader/src/load-providers.test.ts'), `const program = "import('hookbus/models')";\n`);
  const { code, stderr } = await runScript(copy, 'workspaces/main.js');
  expect(code).toBe(1);
  expect(stderr).toContain('libs/loader/package.json is out of date in devDependencies');
  expect(stderr).toContain('libs/sessions/package.json is out of date in dependencies');
  expect(stderr).toContain('libs/sessions/tsconfig.json is out of date in references');
  expect(stderr).toContain('libs/scaffold/package.json is out of date in dependencies');

  await runScript(copy, 'workspaces/main.js', '--write');
  expect(await runScript(copy, 'workspaces/main.js')).toMatchObject({ code: 0, stderr: '' });
});

test('source may not import a package that users do not get', async () => {
  const copy = copyOfRepository();
  appendFileSync(join(copy, 'libs/sessions/src/index.ts'), "import 'fast-check';\n");
  const { code, stderr } = await runScript(copy, 'workspaces/main.js', '--write');
  expect(code).toBe(1);
  expect(stderr).toContain('libs/sessions imports fast-check');
});

test.for([
  ['a library two layers down', 'libs/host/src/chain/chain.ts', '@hookbus/sessions#test'],
  ['a shared helper', 'test/support/bedrock-fake.ts', '@hookbus/models#test'],
  ["the tests' set-up", 'libs/local/src/nats/find-server.ts', '@hookbus/hooks#test'],
  ["the linter's rules", '.oxlintrc.json', '@hookbus/hooks#lint'],
])('a change in %s is not hidden by the cache', async ([, changed, task]) => {
  const copy = copyOfRepository();
  const cacheKeys = async () => {
    const { stdout } = await runScript(copy, 'turbo.js', 'test', 'lint', '--dry=json');
    const tasks: { taskId: string; hash: string }[] = JSON.parse(stdout).tasks;
    return Object.fromEntries(tasks.map(({ taskId, hash }) => [taskId, hash]));
  };
  const before = await cacheKeys();
  appendFileSync(join(copy, changed), '\n');
  const after = await cacheKeys();
  expect(after[task]).not.toBe(before[task]);
  expect(after['@hookbus/hooks#build']).toBe(before['@hookbus/hooks#build']);
});

// The compiler may name an inferred type by its workspace. Users have no such package, so the type would become "any".
test('the declarations that are shipped import no workspace by its own name', () => {
  const declarations = ['libs', 'services/agent/dist']
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((path) => `${folder}/${path}`),
    )
    .filter((path) => path.endsWith('.d.ts'));
  expect(declarations).toContain('libs/hooks/dist/index.d.ts');
  expect(declarations.filter((path) => /["']@hookbus\//.test(readFileSync(join(ROOT, path), 'utf8')))).toEqual([]);
});
