import { afterAll, beforeAll } from 'vitest';
import { remoteHost } from './hosts/remote-host.js';
import { WorkerPool } from './hosts/worker-pool.js';
import { runTable } from './run-table.js';

const pool = new WorkerPool(new URL('table/index.ts', import.meta.url));
beforeAll(() => pool.start());
afterAll(() => pool.stop());

runTable(remoteHost(pool));
