/** `hookbus/internal/bus/store`: JetStream streams and buckets, with their limits. */

export { Bodies } from '../store/bodies.js';
export { electionMs, throughElection } from '../store/election.js';
export { type ConnectKeyValueOptions, connectKeyValue, type KeyValue } from '../store/key-value.js';
export { lastOverlooked } from '../store/old-server.js';
export { hasApiCode, isConflict, isStoreFull } from '../store/refusals.js';
export { Stream } from '../store/stream.js';
export { type UnfinishedWrite, UnfinishedWrites } from '../store/unfinished-writes.js';
export { RULES } from '../store-limits.js';
