// Builds the page into dist/page, from which the console serves it.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';

const UI = fileURLToPath(new URL('ui', import.meta.url));
const PAGE = fileURLToPath(new URL('dist/page', import.meta.url));

const { output } = await build({
  input: join(UI, 'main.tsx'),
  platform: 'browser',
  tsconfig: false,
  transform: { define: { 'process.env.NODE_ENV': '"production"' }, jsx: { runtime: 'automatic' } },
  // React's "use client" means nothing in a page that is all client.
  onLog: (level, log, handle) =>
    log.code === 'MODULE_LEVEL_DIRECTIVE' || handle(level === 'warn' ? 'error' : level, log),
  output: { file: join(PAGE, 'console.js'), minify: true },
});

cpSync(join(UI, 'static'), PAGE, { recursive: true });

// Each folder has its styles beside its components. Those of ui/base come first.
const sheets = readdirSync(UI, { recursive: true }).filter((name) => name.endsWith('.css'));
writeFileSync(join(PAGE, 'console.css'), joined(sheets.sort().map((name) => join(UI, name))));

// The bundle holds other people's code, whose licences must go with it.
const packages = output[0].moduleIds.flatMap((id) => /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(id)?.[0] ?? []);
const licences = [...new Set(packages)].flatMap((folder) =>
  readdirSync(folder).flatMap((name) => (/^licen[sc]e/i.test(name) ? join(folder, name) : [])),
);
writeFileSync(join(PAGE, 'licences.txt'), joined(licences));

function joined(files) {
  return files.map((file) => readFileSync(file, 'utf8')).join('\n');
}
