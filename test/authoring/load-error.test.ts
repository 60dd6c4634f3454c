import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadDefaultExport } from 'hookbus/internal/loader';
import { expect, onTestFinished, test } from 'vitest';

test.for([
  ["{ file: new URL('policy.yaml', import.meta.url) }", /policy\.yaml:4: rules\[0\]\.efect: unknown key/],
  ["{ rules: [], defualt: 'deny' }", /Unrecognized key: "defualt"/],
])('a file that sets up a policy with %s fails with the place and the cause', async ([options, cause]) => {
  const folder = mkdtempSync(join(tmpdir(), 'hookbus-load-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'policy.yaml'), 'rules:\n  - name: a\n    tools: pay\n    efect: deny\n');
  const source = `import { ToolPolicy } from 'hookbus/guards';\nexport default new ToolPolicy(${options});`;
  writeFileSync(join(folder, 'hooks.ts'), source);
  const { message } = await loadDefaultExport(join(folder, 'hooks.ts')).catch((error) => error);
  expect(message).toMatch(/^Can't load .*hooks\.ts \(at .*hooks\.ts:2\)/);
  expect(message).toMatch(cause);
});
