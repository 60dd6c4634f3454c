/** `hookbus/bus`: hooks in other processes, over NATS. */

export type { Mode } from 'hookbus/internal/bus/catalog';
export type { BusOptions } from 'hookbus/internal/bus/client';
export {
  type ConnectOptions,
  type Credentials,
  type Role,
  readCredentials,
  withEnvironment,
} from 'hookbus/internal/bus/connection';
export { type ConnectKeyValueOptions, connectKeyValue, type KeyValue } from 'hookbus/internal/bus/store';
export type { LiveDecision } from 'hookbus/internal/bus/wire';
export {
  type Build,
  type Logger,
  serveBuilds,
  serveHooks,
  type Worker,
  type WorkerOptions,
} from 'hookbus/internal/bus/worker';
export type {
  AsideEvent,
  ChangeRecord,
  History,
  HistoryStatus,
  HistoryWriter,
  HookStatus,
  HookSummary,
  OrderRecord,
  Promotion,
  QueueStatus,
  ReleaseStatus,
  ReplicaStatus,
  RunFilter,
  RunHop,
  RunOutcome,
  RunPage,
  RunQuery,
  RunRecord,
  RunStep,
  ServiceStatus,
  UsageQuery,
  UsageRow,
} from 'hookbus/internal/operator';
export {
  connectHistoryWriter,
  connectOperator,
  type NatsConfigFiles,
  type Operator,
  writeNatsConfig,
} from 'hookbus/internal/operator';
export type { SessionKey, SessionPage, SessionSummary, Sessions, StoredSession } from 'hookbus/internal/sessions';
export { SessionError, type SessionErrorCode } from 'hookbus/internal/sessions';
export { type Bus, connectBus } from './connect-bus.js';
export { type Erased, type Erasure, planErasure } from './erasure.js';
