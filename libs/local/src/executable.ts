import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

export function executableName(program: string): string {
  return process.platform === 'win32' ? `${program}.exe` : program;
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Looks on the PATH, then in `otherDirs`. */
export function findExecutable(program: string, otherDirs: readonly string[] = []): string | undefined {
  const pathDirs = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return [...pathDirs, ...otherDirs].map((dir) => resolve(dir, executableName(program))).find(isExecutable);
}
