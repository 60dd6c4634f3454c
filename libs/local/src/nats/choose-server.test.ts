import { mkdir, mkdtemp, rm, utimes, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { SetupError } from 'hookbus';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { chooseServer } from './choose-server.js';
import { cachedServerPath, failureNotePath } from './server-cache.js';
import { CURRENT_VERSION, versionOf } from './server-version.js';

let dir, tried, stderr;

/** A script that answers as that release of nats-server does to --version. */
async function place(path, version) {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, `#!/bin/sh\necho "nats-server: v${version}"\n`, { mode: 0o755 });
  return path;
}

const install = (version) => place(join(dir, 'bin/nats-server'), version);

async function cache(folder, version) {
  await place(cachedServerPath(folder), version);
}

/** Without a version, it fails. */
const source = (name, version?) => ({
  name,
  async download(into) {
    tried.push(name);
    if (!version) throw new Error('offline');
    return place(join(into, 'nats-server'), version);
  },
});

const online = [source('release', CURRENT_VERSION)];
const offline = [source('release')];
const apt = source('apt', '2.9.10');
const chosenVersion = async (choices) => versionOf(await chooseServer({ lastResort: apt, ...choices }));

beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), 'hookbus-test-'));
  tried = [];
  vi.stubEnv('XDG_CACHE_HOME', dir);
  stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
});

afterEach(async () => {
  stderr.mockRestore();
  vi.unstubAllEnvs();
  await rm(dir, { recursive: true });
});

describe.skipIf(process.platform === 'win32')('choosing a server', () => {
  test.each([CURRENT_VERSION, '2.100.0', '3.0.0'])('an installed %s is used as it is', async (version) => {
    const installed = await install(version);
    expect(await chooseServer({ installed, sources: online })).toBe(installed);
    expect(tried).toEqual([]);
  });

  test.each([
    ['installed', () => install('2.9.10')],
    ['installed and broken', () => install('')],
    ['left by an earlier pin', () => cache('2.12.4', '2.12.4')],
    ["from Debian's package", () => cache('debian', '2.9.10')],
  ])('an older one that is %s gives way to the current one, which is fetched once', async (_how, setUp) => {
    const choices = { installed: await setUp(), sources: online };
    expect([await chosenVersion(choices), await chosenVersion(choices)]).toEqual([CURRENT_VERSION, CURRENT_VERSION]);
    expect(tried).toEqual(['release']);
  });

  test('the last resort comes after every source, and the user is told what runs and why', async () => {
    expect(await chosenVersion({ sources: [...offline, source('go')] })).toBe('2.9.10');
    expect(tried).toEqual(['release', 'go', 'apt']);
    expect(stderr.mock.lastCall[0]).toMatch(/release: offline\n +go: offline\nUsing nats-server 2\.9\.10/);
  });

  test('offline, the newest at hand beats the last resort', async () => {
    await cache('2.12.4', '2.12.4');
    expect(await chosenVersion({ installed: await install('2.9.10'), sources: offline })).toBe('2.12.4');
    expect(tried).toEqual(['release']);
  });

  test('a failed fetch is not repeated at each start, but after a day', async () => {
    await chosenVersion({ sources: offline });
    expect(await chosenVersion({ sources: online })).toBe('2.9.10');
    expect(tried).toEqual(['release', 'apt']);

    const yesterday = new Date(Date.now() - 25 * 60 * 60_000);
    await utimes(failureNotePath(), yesterday, yesterday);
    expect(await chosenVersion({ sources: online })).toBe(CURRENT_VERSION);
  });

  test('a source that is new on the machine is tried at once', async () => {
    await chosenVersion({ sources: offline });
    expect(await chosenVersion({ sources: [...offline, source('go', CURRENT_VERSION)] })).toBe(CURRENT_VERSION);
  });

  test('with no server to be had, it names each failure and says how to install one, and tries again', async () => {
    const error = await chooseServer({ sources: offline, lastResort: source('apt') }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SetupError);
    expect(error.message).toMatch(/release: offline\n +apt: offline\n.*brew install nats-server/);
    expect(await chosenVersion({ sources: online })).toBe(CURRENT_VERSION);
  });
});
