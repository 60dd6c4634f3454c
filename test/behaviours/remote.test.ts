import { Agent } from 'hookbus/agent';
import { testConformance } from 'hookbus/conformance';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { EVERYTHING } from './hosts/features.js';
import { WorkerPool } from './hosts/worker-pool.js';

const pool = new WorkerPool(new URL('../../libs/testing/dist/conformance/index.js', import.meta.url));
beforeAll(() => pool.start());
afterAll(() => pool.stop());

testConformance(
  { describe, test },
  { supports: EVERYTHING, newAgent: (options) => new Agent(options), deploy: (row, probe) => pool.deploy(row, probe) },
);
