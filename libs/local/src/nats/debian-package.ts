import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { ServerSource } from './fetch-server.js';
import { runProgram } from './run-program.js';

/** The distribution's package, which apt checks against its signed index. Private lists and caches need no root. */
export const debianPackage: ServerSource = {
  name: "the distribution's package",
  async download(dir) {
    const lists = join(dir, 'lists');
    await mkdir(join(lists, 'partial'), { recursive: true });
    const privately = ['-o', `Dir::State::Lists=${lists}`, '-o', `Dir::Cache=${dir}`];
    await runProgram('apt-get', [...privately, 'update'], { cwd: dir });
    await runProgram('apt-get', [...privately, 'download', 'nats-server'], { cwd: dir });

    const packages = (await readdir(dir)).filter((file) => file.endsWith('.deb'));
    await runProgram('dpkg-deb', ['-x', ...packages, 'root'], { cwd: dir });
    return join(dir, 'root/usr/sbin/nats-server');
  },
};
