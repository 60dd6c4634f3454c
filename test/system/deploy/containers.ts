import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { findNatsServer, freePort } from 'hookbus/testing';
import { onTestFinished } from 'vitest';
import { startProcess } from '../../support/processes.js';

const PORTS = [4222, 6222, 7470, 8222, 8080, 8787, 50051];
export const PATIENTLY = { timeout: 90_000, interval: 250 };

export const readEnvFile = (path) => parseEnv(readFileSync(path, 'utf8'));

/** Stands in for an engine: each container is a process, and each of its ports is a free one on loopback. */
export async function hostContainers(hosts, { image, directory, elsewhere = {} }) {
  const ports = { ...elsewhere };
  for (const host of hosts) for (const port of PORTS) ports[`${host}:${port}`] = await freePort();
  const natsServer = await findNatsServer();

  function addressOf(host, port) {
    if (!ports[`${host}:${port}`]) throw new Error(`No container listens at ${host}:${port}.`);
    return `127.0.0.1:${ports[`${host}:${port}`]}`;
  }

  /** Rewrites the paths and addresses in a container's argument, variable or file. `mounts` maps its paths to real ones. */
  function localize(self, text, mounts) {
    const mount = Object.keys(mounts).find((path) => text.includes(path));
    return (mount ? text.replace(mount, mounts[mount]) : text)
      .replace(/([\w.-]+):(\d{4,5})\b/g, (_, host, port) => addressOf(/^\d/.test(host) ? self : host, port))
      .replace(/^\d+$/, (number) => ports[`${self}:${number}`] ?? number)
      .replace('0.0.0.0', '127.0.0.1');
  }

  function start(self, argv, { env = {}, mounts = {} } = {}) {
    const [command, ...args] = argv.map((arg) => localize(self, arg, mounts));
    // Compose gives null for a variable that it would take from the shell.
    const given = Object.entries(env).map(([name, value]) => [
      name,
      value === null ? undefined : localize(self, value, mounts),
    ]);
    const started = startProcess(command === 'nats-server' ? natsServer : command, args, {
      cwd: image.cwd,
      env: { ...image.env, HOME: volume(), ...Object.fromEntries(given) },
    });
    onTestFinished(() => started.stop());
    return started;
  }

  const volume = () => mkdtempSync(join(directory, 'volume-'));
  const probe = (host, port, path) =>
    fetch(`http://${addressOf(host, port)}${path}`).then(
      ({ status }) => status,
      () => 'refused',
    );
  return { start, localize, volume, probe, addressOf };
}
