/** `hookbus/bus`: hooks in other processes, over NATS. */

export type { ChangeRecord } from './catalog/change-log.js';
export type { Mode } from './catalog/controls.js';
export type { Promotion } from './catalog/promotion.js';
export type { HookStatus, OrderRecord, ReleaseStatus, ReplicaStatus, ServiceStatus } from './catalog/service-status.js';
export { type Bus, type BusOptions, connectBus } from './client/connect-bus.js';
export { type Credentials, readCredentials } from './confinement/credentials.js';
export type { Role } from './confinement/layout.js';
export { type NatsConfigFiles, writeNatsConfig } from './confinement/write-nats-config.js';
export { withEnvironment } from './connect-environment.js';
export type { ConnectOptions } from './connect-options.js';
export type { AsideEvent, QueueStatus } from './observers/inspect-queues.js';
export { connectOperator, type Operator } from './operator.js';
export { SessionError, type SessionErrorCode } from './sessions/session-error.js';
export type { SessionKey, SessionPage, SessionSummary, Sessions, StoredSession } from './sessions/sessions.js';
export { type ConnectKeyValueOptions, connectKeyValue, type KeyValue } from './store/key-value.js';
export type { LiveDecision } from './tail/tail.js';
export type { Logger } from './worker/log.js';
export type { WorkerOptions } from './worker/options.js';
export { type Build, serveBuilds, serveHooks } from './worker/serve-hooks.js';
export type { Worker } from './worker/worker.js';
