import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, it } from 'vitest';
import { project } from '../cli/support.js';
import { installedAwsPackages, lockedAwsPackages } from '../support/aws-packages.js';
import { HOOKBUS_BIN, ROOT, startProcess } from '../support/processes.js';

// What "npm test" and vitest add would let the checkout's own packages stand in for missing ones.
const env = {
  NODE_PATH: undefined,
  NODE_ENV: undefined,
  npm_config_local_prefix: undefined,
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_engine_strict: 'true',
  PATH: process.env.PATH?.split(delimiter)
    .filter((dir) => !dir.includes('node_modules'))
    .join(delimiter),
};

const run = (cwd, command, ...args) => startProcess(command, args, { cwd, env }).exited;

async function expectPrintedStepsToPass(cwd, made) {
  expect(made).toMatchObject({ code: 0, stderr: '' });
  const steps = made.stdout.split('\n').filter((line) => line.startsWith('  '));
  expect(await run(cwd, 'sh', '-ec', steps.join('\n'))).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/pass 2\n.*fail 0/),
  });
}

it('makes a service whose test passes, from a checkout and then from an installed package', async () => {
  const { dir } = project({});
  await expectPrintedStepsToPass(dir, await run(dir, process.execPath, HOOKBUS_BIN, 'init', 'first'));
  expect(readFileSync(join(dir, 'first/.gitignore'), 'utf8')).toContain('*.jsonl');
  expect(existsSync(join(dir, 'first/node_modules/hookbus/schemas/BeforeToolCall.event.json'))).toBe(true);

  const installed = join(dir, 'first/node_modules/.bin/hookbus');
  const made = await run(dir, installed, 'init', "team's hooks/second", '--name', 'Second');
  rmSync(join(dir, 'first'), { recursive: true });
  await expectPrintedStepsToPass(dir, made);

  const second = join(dir, "team's hooks/second");
  expect(installedAwsPackages(second)).toEqual(lockedAwsPackages(ROOT));
  const hooks = join(second, 'src/hooks.ts');
  writeFileSync(hooks, readFileSync(hooks, 'utf8').replace("['run_sql']", "['runsql']"));
  expect(await run(second, 'npm', 'test')).toMatchObject({ code: 1, stdout: expect.stringContaining('unmatched') });
});
