/** `hookbus/conformance`: the table of hook behaviours, as tests for a host. */

export type { Scene } from './behaviour.js';
export type { Deployment, Features, HostUnderTest, Shortfall } from './host-under-test.js';
export type { Probe } from './journal.js';
export { type TestFramework, testConformance } from './run-table.js';
export { providersFor } from './table/index.js';
export { zodDefinitions } from './tools.js';
