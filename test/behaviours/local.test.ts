import { Agent } from 'hookbus/agent';
import { testConformance } from 'hookbus/conformance';
import { describe, test } from 'vitest';
import { EVERYTHING } from './hosts/features.js';

testConformance({ describe, test }, { supports: EVERYTHING, newAgent: (options) => new Agent(options) });
