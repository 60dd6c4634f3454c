import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { executableName } from '../executable.js';
import { fetchServer } from './fetch-server.js';
import { findNatsServer } from './find-server.js';

vi.mock('./fetch-server.js', () => ({ fetchServer: vi.fn(async () => {}) }));

const installedByDebian = existsSync('/usr/sbin/nats-server');
const cacheFolder = `hookbus/${process.platform}-${process.arch}`;
let dir;

async function place(folder, program = 'nats-server') {
  const path = join(dir, folder, executableName(program));
  await mkdir(join(dir, folder), { recursive: true });
  await writeFile(path, '', { mode: 0o755 });
  return path;
}

beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), 'hookbus-test-'));
  vi.stubEnv('HOOKBUS_NATS_SERVER', '').stubEnv('PATH', join(dir, 'bin')).stubEnv('XDG_CACHE_HOME', dir);
  fetchServer.mockClear();
});

afterEach(async () => {
  vi.unstubAllEnvs();
  await rm(dir, { recursive: true });
});

test('HOOKBUS_NATS_SERVER beats the PATH, which beats the cache', async () => {
  const [chosen, installed] = await Promise.all([place('chosen'), place('bin'), place(cacheFolder)]);
  expect(await findNatsServer()).toBe(installed);
  vi.stubEnv('HOOKBUS_NATS_SERVER', chosen);
  expect(await findNatsServer()).toBe(chosen);
});

test('a wrong HOOKBUS_NATS_SERVER is an error, even with another server at hand', async () => {
  await place('bin');
  vi.stubEnv('HOOKBUS_NATS_SERVER', dir);
  await expect(findNatsServer()).rejects.toThrow(/HOOKBUS_NATS_SERVER .* not an executable file/);
});

test.skipIf(installedByDebian)('a cached server is not fetched again', async () => {
  const cached = await place(cacheFolder);
  expect(await findNatsServer()).toBe(cached);
  expect(fetchServer).not.toHaveBeenCalled();
});

test.skipIf(installedByDebian)('callers share one fetch, which tries apt first where there is apt', async () => {
  await Promise.all([findNatsServer(), findNatsServer()]);
  await place('bin', 'apt-get');
  await findNatsServer();
  const release = expect.stringContaining('release');
  const tried = fetchServer.mock.calls.map(([, sources]) => sources.map(({ name }) => name));
  expect(tried).toEqual([[release], ['apt', release]]);
});
