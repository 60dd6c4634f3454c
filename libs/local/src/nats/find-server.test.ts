import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { executableName } from '../executable.js';
import { chooseServer } from './choose-server.js';
import { debianPackage } from './debian-package.js';
import { findNatsServer } from './find-server.js';
import { goInstall } from './go-install.js';

// The real sources would reach out to the internet.
vi.mock('./choose-server.js', () => ({ chooseServer: vi.fn(async () => 'chosen') }));

let dir;

async function place(program) {
  const path = join(dir, executableName(program));
  await writeFile(path, '', { mode: 0o755 });
  return path;
}

beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), 'hookbus-test-'));
  vi.stubEnv('HOOKBUS_NATS_SERVER', '').stubEnv('PATH', dir);
  chooseServer.mockClear();
});

afterEach(async () => {
  vi.unstubAllEnvs();
  await rm(dir, { recursive: true });
});

test('HOOKBUS_NATS_SERVER beats every other server', async () => {
  const [own] = await Promise.all([place('own'), place('nats-server')]);
  vi.stubEnv('HOOKBUS_NATS_SERVER', own);
  expect(await findNatsServer()).toBe(own);
});

test('a wrong HOOKBUS_NATS_SERVER is an error, even with another server at hand', async () => {
  await place('nats-server');
  vi.stubEnv('HOOKBUS_NATS_SERVER', dir);
  await expect(findNatsServer()).rejects.toThrow(/HOOKBUS_NATS_SERVER .* not an executable file/);
});

test("callers share one search: the project's release, then Go, and apt last, where the machine has them", async () => {
  await Promise.all([findNatsServer(), findNatsServer()]);
  const [installed] = await Promise.all(['nats-server', 'go', 'apt-get'].map(place));
  await findNatsServer();

  const release = { name: expect.stringContaining('release') };
  expect(chooseServer.mock.calls).toMatchObject([
    [{ sources: [release], lastResort: undefined }],
    [{ installed, sources: [release, goInstall], lastResort: debianPackage }],
  ]);
});
