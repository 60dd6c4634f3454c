import { readFileSync } from 'node:fs';
import { isAbsolute, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SetupError } from 'hookbus';
import { messageOf } from 'hookbus/internal/lifecycle';

const OWN_CODE = ['libs', 'services/cli', 'services/agent'].map((dir) =>
  fileURLToPath(new URL(`../../../${dir}/`, import.meta.url)),
);

/** Says where a user's file failed to load, why, and what to do. */
export function explainLoadError(file: string, error: unknown): string {
  const message = messageOf(error);
  const explain = (place: string | undefined, cause: string, advice = 'Fix that, then try again.') =>
    `Can't load ${file}: ${cause.trim().replace(/\.$/, '')}${place ? ` (at ${place})` : ''}. ${advice}`;

  // jiti puts the place of a syntax error on the last line of its message.
  const syntax = error instanceof SetupError ? undefined : /^\w*: ([^\n]*)[\s\S]*\n (.+):(\d+):\d+$/.exec(message);
  if (syntax) return explain(placeOf(syntax[2], syntax[3]), syntax[1] ?? message);

  const [, missing, importer] = /^Cannot find module '(.+)'\nRequire stack:\n- (.+)/.exec(message) ?? [];
  if (missing && importer) {
    const isPackage = !/^(\.|hookbus\/)/.test(missing) && !isAbsolute(missing);
    const advice = isPackage ? 'Install it in the project that holds the file.' : 'Check the path.';
    return explain(placeOf(importer, lineImporting(importer, missing)), `"${missing}" was not found`, advice);
  }
  const place = thrownAt(error);
  // Many messages give their causes only after the first line, as a policy's and a schema's do.
  if (message.trim().includes('\n')) return `Can't load ${file}${place ? ` (at ${place})` : ''}: ${message.trim()}`;
  return explain(place, message);
}

/** The innermost frame in the user's own code. jiti keeps line numbers, though not columns. */
function thrownAt(error: unknown): string | undefined {
  const stack = error instanceof Error ? (error.stack ?? '') : '';
  for (const [, location = '', line] of stack.matchAll(/^ {4}at (?:async )?(?:.*? \()?(.+):(\d+):\d+\)?$/gm)) {
    const path = location.startsWith('file:') ? fileURLToPath(location) : location;
    const isForeign = path.includes('node_modules') || OWN_CODE.some((dir) => path.startsWith(dir));
    if (isAbsolute(path) && !isForeign) return placeOf(path, line);
  }
  return undefined;
}

function lineImporting(path: string, name: string): number | undefined {
  const lines = readFileSync(path, 'utf8').split('\n');
  return lines.findIndex((line) => line.includes(`'${name}'`) || line.includes(`"${name}"`)) + 1 || undefined;
}

export function placeOf(path = '', line: string | number | undefined): string {
  const nearby = relative('', path);
  return `${nearby.startsWith('..') ? path : nearby}${line ? `:${line}` : ''}`;
}
