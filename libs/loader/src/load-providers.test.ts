import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { loadProviders } from './load-providers.js';

const provider = (name: string, body = 'registry.addGuard(BeforeToolCallEvent, () => {});') =>
  `import { BeforeToolCallEvent } from 'hookbus';\nexport default { name: '${name}', registerHooks(registry) { ${body} } };`;

it.each([
  ['a syntax error', 'const a = 1;\nconst b = ;', /Can't load .*a\.ts: Unexpected token \(at .*a\.ts:2\)/],
  ['a fault in an imported file', "import './broken.js';", /Can't load .*a\.ts: .*\(at .*broken\.ts:1\)/],
  ['a file that throws', "\n\nthrow new Error('No key');", /Can't load .*a\.ts: No key \(at .*a\.ts:3\)/],
  ['a missing package', "\nimport 'left-out';", /"left-out" was not found \(at .*a\.ts:2\)\. Install it/],
  ['no default export', 'export const provider = {};', /default export of .*a\.ts is not a hook provider/],
  ['a function', 'export default () => ({});', /default export of .*a\.ts is not a hook provider/],
  ['an empty list', 'export default [];', /default export of .*a\.ts is not a hook provider/],
  ['a provider with no hooks', provider('a', ''), /"a" in .*a\.ts has no hooks/],
  ['an unknown event', provider('a', 'registry.addGuard(undefined, () => {});'), /has no event.*\(at .*a\.ts:2\)/],
  ['one name in two files', provider('b'), /a\.ts and .*b\.ts both define the service "b"/],
  ['a missing file', provider('a'), /Can't load .*missing\.ts: there is no such file/],
])('refuses %s', async (_case, source, message) => {
  const dir = mkdtempSync(join(tmpdir(), 'hookbus-load-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const [name, text] of Object.entries({ 'a.ts': source, 'b.ts': provider('b'), 'broken.ts': 'let = = 1;' })) {
    writeFileSync(join(dir, name), text);
  }
  await expect(loadProviders(['a.ts', 'b.ts', 'missing.ts'].map((name) => join(dir, name)))).rejects.toThrow(message);
});
