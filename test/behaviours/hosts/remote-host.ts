import { Agent } from 'hookbus/agent';
import type { Host } from '../behaviour.js';
import type { WorkerPool } from './worker-pool.js';

/** Our loop, with the hooks under test in the pool's processes. */
export function remoteHost(pool: WorkerPool): Host {
  return {
    remote: true,
    async install({ name }, probe) {
      const { bus, stopWorkers, close } = await pool.deploy(name, probe);
      return { newAgent: (options) => new Agent({ ...options, bus }), stopWorkers, close };
    },
  };
}
