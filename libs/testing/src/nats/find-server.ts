import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { SetupError } from 'hookbus';
import { executableName, findExecutable, isExecutable } from '../executable.js';
import { debianPackage } from './debian-package.js';
import { fetchServer } from './fetch-server.js';
import { officialRelease } from './official-release.js';

let fetching: Promise<void> | undefined;

/** The path of a nats-server: `HOOKBUS_NATS_SERVER`, else an installed one, else a cached one, fetched if need be. */
export async function findNatsServer(): Promise<string> {
  const chosen = process.env.HOOKBUS_NATS_SERVER;
  if (chosen) {
    if (isExecutable(chosen)) return resolve(chosen);
    throw new SetupError(
      `HOOKBUS_NATS_SERVER is "${chosen}", which is not an executable file. Set it to the path of nats-server, or unset it.`,
    );
  }

  // Debian installs to /usr/sbin, which is on root's PATH only.
  const installed = findExecutable('nats-server', ['/usr/sbin']);
  if (installed) return installed;

  const cached = resolve(cacheDir(), 'hookbus', `${process.platform}-${process.arch}`, executableName('nats-server'));
  if (!isExecutable(cached)) {
    const sources = findExecutable('apt-get') ? [debianPackage, officialRelease()] : [officialRelease()];
    fetching ??= fetchServer(cached, sources).finally(() => {
      fetching = undefined;
    });
    await fetching;
  }
  return cached;
}

function cacheDir(): string {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  if (XDG_CACHE_HOME) return XDG_CACHE_HOME;
  if (process.platform === 'win32' && LOCALAPPDATA) return LOCALAPPDATA;
  return join(homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
}
