import { createHash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { executableName } from '../executable.js';
import type { ServerSource } from './fetch-server.js';
import { runProgram } from './run-program.js';
import { CURRENT_VERSION } from './server-version.js';

const VERSION = `v${CURRENT_VERSION}`;
const RELEASES_URL = 'https://github.com/nats-io/nats-server/releases/download';
/** The checksums are small and come first, so a network that drops everything soon gives way to the next source. */
const CHECKSUMS_TIMEOUT_MS = 15_000;
const ARCHIVE_TIMEOUT_MS = 300_000;

/** Where Go's name for a system or processor is not Node's. */
const GO_NAMES: Record<string, string> = { win32: 'windows', x64: 'amd64', ia32: '386', arm: 'arm7', ppc64: 'ppc64le' };

export function releaseAsset(platform: string = process.platform, arch: string = process.arch) {
  const folder = `nats-server-${VERSION}-${GO_NAMES[platform] ?? platform}-${GO_NAMES[arch] ?? arch}`;
  return { folder, archive: `${folder}.${platform === 'win32' ? 'zip' : 'tar.gz'}` };
}

/** The NATS project's own build, checked against the checksums published with it. */
export function officialRelease(releasesUrl = RELEASES_URL): ServerSource {
  return {
    name: `the NATS release ${VERSION}`,
    async download(dir) {
      const { folder, archive } = releaseAsset();
      const expected = checksumOf(archive, await get(`${releasesUrl}/${VERSION}/SHA256SUMS`, CHECKSUMS_TIMEOUT_MS));
      const bytes = await get(`${releasesUrl}/${VERSION}/${archive}`, ARCHIVE_TIMEOUT_MS);
      if (createHash('sha256').update(bytes).digest('hex') !== expected) {
        throw new Error(`${archive} does not match its published checksum`);
      }
      await writeFile(join(dir, archive), bytes);
      // The tar that comes with Windows reads zip files too.
      await runProgram('tar', ['-xf', archive], { cwd: dir });
      return join(dir, folder, executableName('nats-server'));
    },
  };
}

function checksumOf(archive: string, sums: Buffer): string {
  for (const line of sums.toString().split('\n')) {
    const [checksum, file] = line.trim().split(/\s+/);
    if (checksum && file === archive) return checksum;
  }
  throw new Error(`SHA256SUMS does not list ${archive}`);
}

async function get(url: string, timeoutMs: number): Promise<Buffer> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(timeoutMs) });
    const body = await response.arrayBuffer();
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return Buffer.from(body);
  } catch (error) {
    // fetch says only "fetch failed", and keeps the reason in the cause.
    const { message, cause } = error as Error & { cause?: Error };
    throw new Error(`could not get ${url} (${cause?.message || message})`, { cause: error });
  }
}
