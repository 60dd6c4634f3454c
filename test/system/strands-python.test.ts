import { testConformance } from 'hookbus/conformance';
import { afterAll, describe, test } from 'vitest';
import { EVERYTHING } from '../behaviours/hosts/features.js';
import { startHost } from '../host-api/support.js';
import { PythonAgents } from './strands-python/python-agents.js';
import { PYTHON_SHORTFALLS } from './strands-python/shortfalls.js';

const python = new PythonAgents();
afterAll(() => python.stop());

testConformance(
  { describe, test },
  {
    // The table's schemas are zod's. Those of Python's tools are tested in libs/python/tests/strands.
    supports: { ...EVERYTHING, subAgents: false, toolSchemas: false },
    unmet: PYTHON_SHORTFALLS,
    newAgent: (options) =>
      python.newAgent(
        startHost(options).then(({ address }) => address),
        options,
      ),
  },
);
