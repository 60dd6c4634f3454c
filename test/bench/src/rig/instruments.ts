import { writeFile } from 'node:fs/promises';
import { Session } from 'node:inspector/promises';

/** The commands by which any process of the benchmark reports on itself. */

export type ProfileKind = 'cpu' | 'heap';

const inspector = new Session();

export const instruments = {
  cpuMs(): number {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
  },

  /** What the process holds once nothing more can be collected, with its buffers. */
  heapMB(): number {
    globalThis.gc?.();
    globalThis.gc?.();
    const { heapUsed, external } = process.memoryUsage();
    return (heapUsed + external) / 1e6;
  },

  async startProfile(kind: ProfileKind): Promise<void> {
    inspector.connect();
    if (kind === 'heap') {
      const garbageToo = { includeObjectsCollectedByMajorGC: true, includeObjectsCollectedByMinorGC: true };
      await inspector.post('HeapProfiler.startSampling', { samplingInterval: 4096, ...garbageToo });
    } else {
      await inspector.post('Profiler.enable');
      await inspector.post('Profiler.start');
    }
  },

  async saveProfile(kind: ProfileKind, path: string): Promise<void> {
    const { profile } = await (kind === 'cpu'
      ? inspector.post('Profiler.stop')
      : inspector.post('HeapProfiler.stopSampling'));
    inspector.disconnect();
    await writeFile(`${path}.${kind}profile`, JSON.stringify(profile));
  },
};
