import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isExecutable } from '../executable.js';

export interface ServerSource {
  readonly name: string;
  /** Unpacks nats-server somewhere in the empty directory `dir`, and returns its path. */
  download(dir: string): Promise<string>;
}

/**
 * Puts nats-server at `target`, from the first source that works. Several processes may do so at once.
 * If none works, the error has a line for each source.
 */
export async function fetchServer(target: string, sources: readonly ServerSource[]): Promise<void> {
  const problems: string[] = [];
  for (const source of sources) {
    process.stderr.write(`Fetching nats-server to ${target}, once, from ${source.name}…\n`);
    try {
      return await fetchFrom(source, target);
    } catch (error) {
      // Another process got there first, and Windows won't replace a program that is running.
      if (isExecutable(target)) return;
      problems.push(`  ${source.name}: ${(error as Error).message}`);
    }
  }
  throw new Error(problems.join('\n'));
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
