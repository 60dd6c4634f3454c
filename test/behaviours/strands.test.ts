import { testConformance } from 'hookbus/conformance';
import { describe, test } from 'vitest';
import { EVERYTHING } from './hosts/features.js';
import { newStrandsAgent, StrandsSubject } from './hosts/strands-agent.js';
import { STRANDS_SHORTFALLS } from './hosts/strands-shortfalls.js';

testConformance(
  { describe, test },
  {
    // Strands runs its tools itself, and can't pause a batch that is part done on our behalf.
    supports: { ...EVERYTHING, subAgents: false },
    unmet: STRANDS_SHORTFALLS,
    newAgent: (options) => new StrandsSubject(newStrandsAgent(options)),
  },
);
