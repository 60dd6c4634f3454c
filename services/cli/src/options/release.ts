import { type Command, Option } from 'commander';
import type { Logger, Worker } from 'hookbus/bus';

export interface ReleaseFlags {
  readonly release?: string;
  readonly promote?: boolean;
}

export function withReleaseOptions(command: Command): Command {
  return command
    .addOption(
      new Option('--release <id>', 'names this build, such as by its image and configuration').env('HOOKBUS_RELEASE'),
    )
    .option('--promote', 'make this release current even if it enforces less; a restart does not repeat it');
}

/** An empty variable counts as not set. */
export function releaseOptionsFrom({ release, promote }: ReleaseFlags): ReleaseFlags {
  return { release: release || undefined, promote };
}

/** A worker that stands by has logged that itself, with the reason. */
export function logReady(logger: Logger, workers: readonly Worker[], more: object = {}): void {
  for (const { service, replica, release, standsBy } of workers) {
    if (standsBy === undefined) logger.info({ service, replica, release, ...more }, 'ready');
  }
}
