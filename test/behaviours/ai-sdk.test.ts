import { testConformance } from 'hookbus/conformance';
import { describe, test } from 'vitest';
import { AiSdkSubject } from './hosts/ai-sdk-agent.js';
import { AI_SDK_SHORTFALLS } from './hosts/ai-sdk-shortfalls.js';
import { EVERYTHING } from './hosts/features.js';

testConformance(
  { describe, test },
  {
    // One call of the SDK has one prompt, and its tools get no way to delegate.
    supports: { ...EVERYTHING, followUps: false, subAgents: false },
    unmet: AI_SDK_SHORTFALLS,
    newAgent: (options) => new AiSdkSubject(options),
  },
);
