import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { executableName, isExecutable } from '../executable.js';
import { freePort } from '../free-port.js';
import { fetchServer } from './fetch-server.js';
import { officialRelease, releaseAsset } from './official-release.js';

const { folder, archive } = releaseAsset();
let dir, target, files, server, release, stderr;

beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), 'hookbus-test-'));
  target = join(dir, 'cache', 'nats-server');
  await mkdir(join(dir, folder));
  await writeFile(join(dir, folder, executableName('nats-server')), 'the program', { mode: 0o755 });
  execFileSync('tar', ['-caf', archive, folder], { cwd: dir });
  const bytes = await readFile(join(dir, archive));
  const checksum = createHash('sha256').update(bytes).digest('hex');
  files = { [archive]: bytes, SHA256SUMS: `${'0'.repeat(64)}  ${archive}.sbom\n${checksum}  ${archive}\n` };

  server = createServer((request, response) => {
    const file = files[basename(request.url)];
    response.writeHead(file ? 200 : 404).end(file);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  release = officialRelease(`http://127.0.0.1:${server.address().port}`);
  stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
});

afterEach(async () => {
  stderr.mockRestore();
  server.close();
  await rm(dir, { recursive: true });
});

test('it unpacks a release that matches its checksum, and says so in one line', async () => {
  await fetchServer(target, [release]);
  expect(await readFile(target, 'utf8')).toBe('the program');
  expect(isExecutable(target)).toBe(true);
  expect(stderr.mock.calls).toEqual([[expect.stringMatching(/^Fetching nats-server .*release.*\n$/)]]);
});

test('fetches at the same time leave one whole file', async () => {
  await Promise.all(Array.from({ length: 6 }, () => fetchServer(target, [release])));
  expect(await readdir(dirname(target))).toEqual(['nats-server']);
  expect(await readFile(target, 'utf8')).toBe('the program');
});

test('it goes on to the next source, and names each that failed', async () => {
  const unreachable = officialRelease(`http://127.0.0.1:${await freePort()}`);
  await expect(fetchServer(target, [unreachable, unreachable])).rejects.toThrow(/ECONNREFUSED.*\n.*ECONNREFUSED/);
  await fetchServer(target, [unreachable, release]);
  expect(isExecutable(target)).toBe(true);
});

test.each([
  ['a wrong checksum', { [archive]: 'something else' }, 'does not match its published checksum'],
  ['no checksum', { SHA256SUMS: '\n' }, 'SHA256SUMS does not list'],
  ['no archive', { [archive]: undefined }, `${archive} (HTTP 404)`],
  ['no list of checksums', { SHA256SUMS: undefined }, 'SHA256SUMS (HTTP 404)'],
])('with %s it keeps nothing, and says why', async (_case, changes, reason) => {
  Object.assign(files, changes);
  const error = await fetchServer(target, [release]).catch((thrown) => thrown);
  expect(error.message).toContain(reason);
  expect(await readdir(dirname(target))).toEqual([]);
});

test.each([
  ['linux', 'x64', 'linux-amd64.tar.gz'],
  ['darwin', 'arm64', 'darwin-arm64.tar.gz'],
  ['win32', 'x64', 'windows-amd64.zip'],
])('the archive for %s on %s ends in %s', (platform, arch, ending) => {
  expect(releaseAsset(platform, arch).archive.replace(/^nats-server-v[\d.]+-/, '')).toBe(ending);
});
