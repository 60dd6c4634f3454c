import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { installedAwsPackages, lockedAwsPackages } from '../support/aws-packages.js';
import { ROOT, startProcess } from '../support/processes.js';

const EXAMPLES = ['sql-policy.ts', 'analyst.ts'];
const QUIETLY = ['--no-audit', '--no-fund', '--prefer-offline'];

// What "npm test" and vitest add would let the checkout's own packages stand in for missing ones.
const env = {
  NODE_PATH: undefined,
  NODE_ENV: undefined,
  npm_config_local_prefix: undefined,
  PATH: process.env.PATH?.split(delimiter)
    .filter((dir) => !dir.includes('node_modules'))
    .join(delimiter),
};

let temp: string;
let clone: string;

// "npm pack" builds, so it gets a clone of the last commit and leaves the working tree alone.
beforeAll(async () => {
  temp = mkdtempSync(join(tmpdir(), 'hookbus-install-'));
  clone = join(temp, 'clone');
  await run(temp, 'git', 'clone', '--quiet', ROOT, clone);
});
afterAll(() => rmSync(temp, { recursive: true, force: true }));

async function run(cwd: string, command: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await startProcess(command, args, { cwd, env }).exited;
  if (code !== 0) throw new Error(`"${command} ${args.join(' ')}" exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

async function pack(): Promise<string> {
  await run(clone, 'npm', 'ci', '--ignore-scripts', ...QUIETLY);
  await run(clone, 'npm', 'pack', '--pack-destination', temp);
  return join(temp, readdirSync(temp).find((name) => name.endsWith('.tgz')) as string);
}

function fromReadme(file: string): string {
  const blocks = readFileSync(join(clone, 'README.md'), 'utf8').matchAll(/^```ts\n(.*?)^```/gms);
  const source = [...blocks].map(([, code]) => code).find((code) => code?.startsWith(`// ${file}\n`));
  if (!source) throw new Error(`README.md has no ts block whose first line is "// ${file}".`);
  return source;
}

it.each([
  ['npm pack', pack],
  ['a git URL', async () => `git+${pathToFileURL(clone).href}`],
])("installs from %s, and the README's worker and agent type-check and run", async (name, source) => {
  const app = join(temp, name.replaceAll(' ', '-'));
  mkdirSync(app);
  writeFileSync(join(app, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  for (const file of EXAMPLES) writeFileSync(join(app, file), fromReadme(file));
  await run(app, 'npm', 'install', await source(), 'zod', ...QUIETLY);
  expect(installedAwsPackages(app)).toEqual(lockedAwsPackages(clone));

  // It fails to compile if the types have decayed to "any".
  writeFileSync(
    join(app, 'typed.ts'),
    `import type { BeforeToolCallEvent } from 'hookbus';
    // @ts-expect-error
    export const rename = (event: BeforeToolCallEvent) => (event.toolUse.name = 'other');`,
  );
  const tsc = [join(ROOT, 'node_modules/typescript/bin/tsc'), '--strict', '--noEmit', '--module', 'nodenext'];
  await run(app, process.execPath, ...tsc, ...EXAMPLES, 'typed.ts');

  const hookbus = join(app, 'node_modules/.bin/hookbus');
  const dev = startProcess(hookbus, ['dev', 'sql-policy.ts', '--agent', 'analyst.ts', '--port', '0'], {
    cwd: app,
    env,
  });
  onTestFinished(async () => {
    await dev.stop();
  });
  const [, address = ''] = await dev.waitFor(/run --address (\S+) /);

  expect(await run(app, hookbus, 'run', 'Tidy up the database', '--address', address)).toContain(
    'The database said: Schema changes are not allowed',
  );
  const [, consoleUrl] = await dev.waitFor(/Console +(\S+)/);
  expect(await (await fetch(`${consoleUrl}/console.js`)).text()).toContain('Nothing is waiting');
  expect((await dev.stop('SIGINT')).code).toBe(0);
});
