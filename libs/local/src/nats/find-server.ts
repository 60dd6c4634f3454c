import { resolve } from 'node:path';
import { SetupError } from 'hookbus';
import { findExecutable, isExecutable } from '../executable.js';
import { chooseServer } from './choose-server.js';
import { debianPackage } from './debian-package.js';
import { goInstall } from './go-install.js';
import { officialRelease } from './official-release.js';

let choosing: Promise<string> | undefined;

/**
 * The path of a nats-server: `HOOKBUS_NATS_SERVER`, else a current one, which is fetched if need be.
 * An older one is used only while no current one can be had.
 */
export async function findNatsServer(): Promise<string> {
  const chosen = process.env.HOOKBUS_NATS_SERVER;
  if (chosen) {
    if (isExecutable(chosen)) return resolve(chosen);
    throw new SetupError(
      `HOOKBUS_NATS_SERVER is "${chosen}", which is not an executable file. Set it to the path of nats-server, or unset it.`,
    );
  }

  choosing ??= chooseServer({
    // Debian installs to /usr/sbin, which is on root's PATH only.
    installed: findExecutable('nats-server', ['/usr/sbin']),
    sources: findExecutable('go') ? [officialRelease(), goInstall] : [officialRelease()],
    lastResort: findExecutable('apt-get') ? debianPackage : undefined,
  }).finally(() => {
    choosing = undefined;
  });
  return choosing;
}
