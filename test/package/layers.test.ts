import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT, startProcess } from '../support/processes.js';

/** Lints files that are planted in an empty tree, from their workspace's folder as turbo does. Gives the broken rules. */
async function lint(files: Record<string, string>): Promise<string[]> {
  const tree = mkdtempSync(join(tmpdir(), 'hookbus-layers-'));
  onTestFinished(() => rmSync(tree, { recursive: true }));
  cpSync(join(ROOT, '.oxlintrc.json'), join(tree, '.oxlintrc.json'));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(tree, path)), { recursive: true });
    writeFileSync(join(tree, path), text);
  }
  const cwd = join(tree, Object.keys(files)[0].split('/src/')[0]);
  const args = [join(ROOT, 'node_modules/oxlint/bin/oxlint'), '--config', '../../.oxlintrc.json', '--format', 'json'];
  const { stdout } = await startProcess(process.execPath, args, { cwd }).exited;
  return JSON.parse(stdout).diagnostics.map(({ code }: { code: string }) => code);
}

const importing = (specifier: string) => `import type { A } from '${specifier}';\nexport type B = A;\n`;

test.for([
  ['libs/hooks/src/a.ts', 'hookbus/host'],
  ['libs/host/src/a.ts', '@nats-io/jetstream'],
  ['libs/host/src/a.ts', 'hookbus/telemetry'],
  ['libs/agent/src/a.ts', 'hookbus/bus'],
  ['libs/adapters/src/strands/a.ts', 'hookbus/agent'],
  ['libs/bus/src/connection.ts', 'hookbus/internal/operator'],
  ['libs/bus/src/connection.ts', './store/stream.js'],
  ['libs/bus/src/store/a.ts', '../catalog/catalog.js'],
  ['libs/bus/src/observers/a.ts', '../worker/log.js'],
  ['libs/bus/src/worker/observers/a.ts', '../../client/lease.js'],
  ['libs/sessions/src/a.ts', 'hookbus/bus'],
  ['libs/guards/src/a.ts', '../../bus/src/connection.js'],
  ['libs/stack/src/a.ts', 'hookbus/testing'],
  ['libs/rpc/src/a.ts', 'hookbus/server'],
  ['libs/serving/src/a.ts', 'hookbus/server'],
  ['libs/unplaced/src/a.ts', 'hookbus'],
  ['services/cli/src/commands/dev.ts', 'hookbus/testing'],
  ['services/agent/src/a.ts', 'hookbus/conformance'],
  ['services/demo/src/a.ts', '@hookbus/cli/table'],
  ['services/demo/src/a.ts', '../../cli/src/program.js'],
  ['services/demo/src/a.ts', 'hookbus/server'],
  ['services/demo/src/a.ts', 'hookbus/internal/console'],
  ['services/cli/src/commands/run.ts', 'hookbus/server'],
  ['services/cli/src/commands/agent.ts', '@hookbus/server'],
  ['services/cli/src/commands/agent.ts', '../../../agent/src/calls/calls.js'],
  ['services/cli/src/load-agent.ts', '../../agent/dist/definition.js'],
])('%s may not import %s', async ([path, specifier]) => {
  expect(await lint({ [path]: importing(specifier) })).toEqual(['eslint(no-restricted-imports)']);
});

test.for([
  ['libs/host/src/a.ts', 'hookbus/internal/values'],
  ['libs/bus/src/worker/a.ts', '../observers/stored-queue.js'],
  ['libs/guards/src/a.test.ts', 'hookbus/testing'],
  ['services/cli/src/commands/agent.ts', 'hookbus/server'],
])('%s may import %s', async ([path, specifier]) => {
  expect(await lint({ [path]: importing(specifier) })).toEqual([]);
});

test('an import that is made at run time is held to the layers too', async () => {
  const files = { 'services/cli/src/a.ts': "export const kit = await import('hookbus/testing');\n" };
  expect(await lint(files)).toEqual(['eslint(no-restricted-imports)']);
});

test('two files may not import each other, even for types', async () => {
  const files = { 'libs/hooks/src/a.ts': importing('./b.js'), 'libs/hooks/src/b.ts': importing('./a.js') };
  expect(await lint(files)).toEqual(['import(no-cycle)', 'import(no-cycle)']);
});

// The linter judges an import by its name, so it would miss a way into a service that the package itself opened.
test('the only public entry into a service is hookbus/server, and its guide names all that it exports', () => {
  const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
  const entries = Object.entries<string>(JSON.parse(read('package.json')).exports);
  expect(entries.filter(([, path]) => path.includes('services/')).map(([name]) => name)).toEqual([
    './server',
    './internal/console',
    './internal/gateway/mcp',
    './internal/gateway/host',
  ]);

  const index = read('services/agent/src/index.ts');
  const exported = [...index.matchAll(/export \{(.*?)\}/gs)].flatMap(([, list]) => list.match(/\b(?!type\b)\w+/g));
  const guide = read('docs/guides/agent-service.md');
  expect(index).not.toContain('export *');
  expect(exported).toContain('serveAgent');
  expect(exported.filter((name) => !guide.includes(`\`${name}`))).toEqual([]);
});
