import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { SetupError } from 'hookbus';
import { isExecutable } from '../executable.js';

export interface ServerSource {
  readonly name: string;
  /** Unpacks nats-server somewhere in the empty directory `dir`, and returns its path. */
  download(dir: string): Promise<string>;
}

/** Puts nats-server at `target`, from the first source that works. Several processes may do so at once. */
export async function fetchServer(target: string, sources: readonly ServerSource[]): Promise<void> {
  process.stderr.write(`nats-server is not installed, so it is being fetched, once, to ${target}\n`);
  const problems: string[] = [];
  for (const source of sources) {
    try {
      return await fetchFrom(source, target);
    } catch (error) {
      // Another process got there first, and Windows won't replace a program that is running.
      if (isExecutable(target)) return;
      problems.push(`  ${source.name}: ${(error as Error).message}`);
    }
  }
  throw new SetupError(
    [
      'nats-server is not installed, and fetching it failed.',
      ...problems,
      'Install it ("brew install nats-server", "sudo apt-get install nats-server", or from https://nats.io/download),',
      'and put it on your PATH or set HOOKBUS_NATS_SERVER to its path.',
    ].join('\n'),
  );
}

async function fetchFrom(source: ServerSource, target: string): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  // Beside the target, so that the rename is atomic and nobody runs half a file.
  const dir = await mkdtemp(join(dirname(target), 'download-'));
  try {
    await rename(await source.download(dir), target);
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
