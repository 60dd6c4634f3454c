import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ROOT } from './processes.js';

export const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

/**
 * Writes each TypeScript block of the docs to a file, in a new folder from which "hookbus" can be imported.
 * A block whose first line is a comment with a file name gets that name.
 */
export function writeDocExamples(): string {
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(ROOT, '.cache/doc-examples-'));
  for (const page of PAGES) {
    const blocks = readFileSync(join(ROOT, page), 'utf8').matchAll(/^```ts\n(.*?)^```$/gms);
    for (const [index, [, code]] of [...blocks].entries()) {
      const name = /^\/\/ ([\w.-]+\.ts)\n/.exec(code)?.[1] ?? `${basename(page, '.md')}-${index + 1}.ts`;
      writeFileSync(join(folder, name), code, { flag: 'wx' });
    }
  }
  return folder;
}
