import { execFile } from 'node:child_process';
import { cp, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { SetupError } from 'hookbus';
import { messageOf } from 'hookbus/internal/lifecycle';
import { manifest, PACKAGE_ROOT } from 'hookbus/internal/manifest';

/**
 * This copy of hookbus as a tarball. It is packed from a copy that has no scripts, because npm 10 runs "prepare" even
 * under --ignore-scripts, and an installed package has no source to build.
 */
export async function packHookbus(): Promise<Uint8Array> {
  const stage = await mkdtemp(join(tmpdir(), 'hookbus-pack-'));
  try {
    const shipped = new Set(manifest.files.map((pattern) => pattern.split('/')[0]));
    const isOurs = (path: string) => !['node_modules', '.turbo'].includes(basename(path));
    for (const entry of await readdir(PACKAGE_ROOT)) {
      if (!shipped.has(entry)) continue;
      await cp(join(PACKAGE_ROOT, entry), join(stage, entry), { recursive: true, filter: isOurs });
    }
    const inert = { ...manifest, scripts: undefined, workspaces: undefined };
    await writeFile(join(stage, 'package.json'), JSON.stringify(inert, undefined, 2));
    await promisify(execFile)('npm', ['pack', '--loglevel=error', '--pack-destination', stage], { cwd: stage });
    return await readFile(join(stage, `hookbus-${manifest.version}.tgz`));
  } catch (cause) {
    const problem = messageOf(cause).trim();
    throw new SetupError(`Can't pack hookbus for the project: ${problem}. Check that npm is on the PATH.`, { cause });
  } finally {
    await rm(stage, { recursive: true, force: true });
  }
}
