/** `hookbus/internal/operator`: looks at a bus and changes it, for the command line and other tools. */

export type { RunHop, RunStep } from 'hookbus';
export type { ChangeRecord } from './change-log.js';
export { type NatsConfigFiles, writeNatsConfig } from './confinement/write-nats-config.js';
export type { RunFilter } from './history/filter.js';
export type { History, HistoryStatus, RunPage, RunQuery } from './history/history.js';
export type { HookSummary } from './history/hook-summaries.js';
export type { RunOutcome, RunRecord } from './history/record.js';
export type { UsageQuery, UsageRow } from './history/usage.js';
export { connectHistoryWriter, type HistoryWriter } from './history/writer.js';
export type { AsideEvent, QueueStatus } from './inspect-queues.js';
export { isEnforced, type ListedHook, type ListedService, type Listing, type Tie, toListing } from './listing.js';
export { connectOperator, Operator } from './operator.js';
export type { Promotion } from './promotion.js';
export type { HookStatus, OrderRecord, ReleaseStatus, ReplicaStatus, ServiceStatus } from './service-status.js';
