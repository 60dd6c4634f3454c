import { readdir, readFile, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { executableName, isExecutable } from '../executable.js';
import type { ServerSource } from './fetch-server.js';
import { CURRENT_VERSION } from './server-version.js';

const RETRY_AFTER_MS = 24 * 60 * 60_000;

/** Each release has a folder of its own, so that a new `CURRENT_VERSION` is fetched. Debian's package has "debian". */
export function cachedServerPath(folder: string): string {
  return join(serversDir(), folder, executableName('nats-server'));
}

export async function cachedServers(): Promise<string[]> {
  const folders = await readdir(serversDir()).catch(() => []);
  return folders.map(cachedServerPath).filter(isExecutable);
}

/** While this file is less than a day old, a machine that is offline starts an older server without waiting. */
export function failureNotePath(): string {
  return join(dirname(cachedServerPath(CURRENT_VERSION)), 'failed');
}

export async function noteFailure(sources: readonly ServerSource[]): Promise<void> {
  // A cache that can't be written only costs another try.
  await writeFile(failureNotePath(), namesOf(sources)).catch(() => {});
}

/** Whether the same sources failed within the last day. After Go is installed they differ, and are tried at once. */
export async function failedRecently(sources: readonly ServerSource[]): Promise<boolean> {
  try {
    const [{ mtimeMs }, names] = await Promise.all([stat(failureNotePath()), readFile(failureNotePath(), 'utf8')]);
    return names === namesOf(sources) && Math.abs(Date.now() - mtimeMs) < RETRY_AFTER_MS;
  } catch {
    return false;
  }
}

function namesOf(sources: readonly ServerSource[]): string {
  return sources.map(({ name }) => `${name}\n`).join('');
}

function serversDir(): string {
  return resolve(cacheDir(), 'hookbus', `nats-server-${process.platform}-${process.arch}`);
}

function cacheDir(): string {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  if (XDG_CACHE_HOME) return XDG_CACHE_HOME;
  if (process.platform === 'win32' && LOCALAPPDATA) return LOCALAPPDATA;
  return join(homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
}
