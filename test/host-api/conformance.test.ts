import { testConformance } from 'hookbus/conformance';
import { describe, test } from 'vitest';
import { EVERYTHING } from '../behaviours/hosts/features.js';
import { GrpcAgent } from './grpc-agent.js';
import { JSON_SHORTFALLS } from './shortfalls.js';
import { connect, startHost } from './support.js';

testConformance(
  { describe, test },
  {
    // A sub-agent would have to run in the engine's process.
    supports: { ...EVERYTHING, subAgents: false },
    unmet: JSON_SHORTFALLS,
    newAgent: (options) =>
      new GrpcAgent(
        startHost(options).then(({ address }) => connect(address)),
        options,
      ),
  },
);
