import { spawnSync } from 'node:child_process';
import { extname, join, resolve } from 'node:path';
import { PACKAGE_ROOT } from 'hookbus/internal/manifest';

export const DEFAULT_PYTHON = 'python3';

export function isPython(file: string): boolean {
  return extname(file).toLowerCase() === '.py';
}

/** Python's arguments. It writes no bytecode beside the user's files, and holds back none of their output. */
export function launchArguments(command: 'serve' | 'sources', file: string): string[] {
  return ['-B', '-u', join(PACKAGE_ROOT, 'libs/python/hookbus/_launch.py'), command, file];
}

/** The file, the user's own files that it imports, and those that would be imported if they were there. */
export function pythonSourcesOf(file: string, python = DEFAULT_PYTHON): string[] {
  const { status, stdout } = spawnSync(python, launchArguments('sources', file), { encoding: 'utf8' });
  // If Python doesn't run, the file's worker says so.
  return status === 0 ? (JSON.parse(stdout.trim().split('\n').at(-1) ?? '') as string[]) : [resolve(file)];
}
