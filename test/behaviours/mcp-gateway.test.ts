import { testConformance } from 'hookbus/conformance';
import { afterAll, describe, test } from 'vitest';
import { McpAgent, startToolServer } from './hosts/mcp-client.js';
import { GATEWAY_SHORTFALLS } from './hosts/mcp-shortfalls.js';

const server = await startToolServer();
afterAll(() => server.stop());

testConformance(
  { describe, test },
  {
    // The server applies a tool's defaults itself, after the guards.
    supports: { model: false, approvers: false, streaming: false, toolSchemas: false, resuming: true, aborting: true },
    unmet: GATEWAY_SHORTFALLS,
    newAgent: (options) => new McpAgent(options, server.urlFor(options.tools)),
  },
);
