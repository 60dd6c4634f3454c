import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { findNatsServer, freePort } from 'hookbus/testing';
import { onTestFinished } from 'vitest';
import { startProcess } from '../../support/processes.js';

const PORTS = [4222, 6222, 8222, 8080, 50051];

/** Stands in for an engine: each container is a process, and each of its ports is a free one on loopback. */
export async function hostContainers(hosts, { image, directory, elsewhere = {} }) {
  const ports = { ...elsewhere };
  for (const host of hosts) for (const port of PORTS) ports[`${host}:${port}`] = await freePort();
  const natsServer = await findNatsServer();

  function addressOf(host, port) {
    if (!ports[`${host}:${port}`]) throw new Error(`No container listens at ${host}:${port}.`);
    return `127.0.0.1:${ports[`${host}:${port}`]}`;
  }

  /** `mounts` maps paths in the container to real ones. */
  function start(self, argv, { env = {}, mounts = {} } = {}) {
    const localize = (text) => {
      const mount = Object.keys(mounts).find((path) => text.includes(path));
      if (mount) return text.replace(mount, mounts[mount]);
      return text
        .replace(/([\w.-]+):(\d{4,5})\b/g, (_, host, port) => addressOf(/^\d/.test(host) ? self : host, port))
        .replace(/(?<=^|=)\d+$/, (number) => ports[`${self}:${number}`] ?? number)
        .replace('0.0.0.0', '127.0.0.1');
    };
    const [command, ...args] = argv.map(localize);
    const given = Object.entries(env).map(([name, value]) => [name, localize(value)]);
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
  return { start, volume, probe, addressOf };
}
