import type { Logger, Worker } from 'hookbus/bus';
import type { LoadedBuild } from 'hookbus/internal/loader';

/** Keeps each worker off the bus while the Python that runs its hooks is down. `workers` are those of `builds`. */
export function followPython(builds: readonly LoadedBuild[], workers: readonly Worker[], logger: Logger): void {
  for (const python of new Set(builds.flatMap((build) => build.python ?? []))) {
    const { file } = python;
    const own = workers.filter((_, index) => builds[index]?.python === python);
    const suspend = () => {
      for (const worker of own) worker.suspend();
    };
    if (!python.isUp) suspend();
    python.on('down', (reason) => {
      suspend();
      logger.warn({ file, reason }, 'Python is not running. Starting it again');
    });
    python.on('up', () => {
      for (const worker of own) worker.resume();
      logger.info({ file }, 'Python is back');
    });
  }
}
