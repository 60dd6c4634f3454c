/** `hookbus/bus`: hooks in other processes, over NATS. */

export { type Bus, type BusOptions, connectBus } from './client/connect-bus.js';
export type { ConnectOptions } from './connect-options.js';
export type { AsideEvent, QueueStatus } from './observers/inspect-queues.js';
export { connectOperator, type Operator, type ReplicaStatus, type ServiceStatus } from './operator.js';
export { SessionError, type SessionErrorCode } from './sessions/session-error.js';
export type { SessionKey, SessionPage, SessionSummary, Sessions, StoredSession } from './sessions/sessions.js';
export type { Logger } from './worker/log.js';
export { serveHooks, type Worker, type WorkerOptions } from './worker/serve-hooks.js';
