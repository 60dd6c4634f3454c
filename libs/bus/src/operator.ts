import { checkName, checkSetup, type HookSpec } from 'hookbus/host';
import { Catalog } from './catalog/catalog.js';
import { rollCall } from './catalog/roll-call.js';
import { type ConnectOptions, connectOptionsSchema } from './connect-options.js';
import { Connection } from './connection.js';
import {
  type AsideEvent,
  deleteQueue,
  listAside,
  listQueues,
  type QueueStatus,
  requeue,
} from './observers/inspect-queues.js';
import { StoredQueue } from './observers/stored-queue.js';

export interface ReplicaStatus {
  readonly id: string;
  readonly version: string | undefined;
  /** Whether it runs the hooks that the catalog lists. During a deploy some don't. */
  readonly current: boolean;
  readonly draining: boolean;
}

export interface ServiceStatus {
  readonly name: string;
  readonly version: string | undefined;
  readonly hooks: readonly HookSpec[];
  readonly replicas: readonly ReplicaStatus[];
  /** Why its catalog entry can't be read, which blocks invocations. */
  readonly unreadable?: string;
}

export async function connectOperator(options: ConnectOptions = {}): Promise<Operator> {
  checkSetup("The bus's configuration", connectOptionsSchema, options as unknown);
  const connection = await Connection.open('hookbus operator', options);
  return new Operator(connection, await connection.starting('read the catalog', () => Catalog.open(connection)));
}

/** Looks at a bus and changes it, as the `hookbus` command does. */
export class Operator {
  constructor(
    private readonly connection: Connection,
    private readonly catalog: Catalog,
  ) {}

  /** The registered services, by name. */
  async services(): Promise<ServiceStatus[]> {
    const entries = [...(await this.catalog.read()).services].sort(([a], [b]) => (a < b ? -1 : 1));
    const statuses = entries.map(async ([name, entry]): Promise<ServiceStatus[]> => {
      if (entry === 'removed') return [];
      if ('unreadable' in entry)
        return [{ name, version: undefined, hooks: [], replicas: await this.#rollCall(name), ...entry }];
      return [{ name, version: entry.version, hooks: entry.specs, replicas: await this.#rollCall(name, entry.digest) }];
    });
    return (await Promise.all(statuses)).flat();
  }

  /** Takes a service out of every invocation that starts later, until a worker of it starts again. */
  async remove(service: string): Promise<{ wasRegistered: boolean; replicas: readonly ReplicaStatus[] }> {
    checkName('service name', service);
    const wasRegistered = ((await this.catalog.get(service)) ?? 'removed') !== 'removed';
    // Marked even if it is unknown, as agents remember a service that was lost with the store.
    await this.catalog.remove(service);
    return { wasRegistered, replicas: await this.#rollCall(service) };
  }

  queues(): Promise<QueueStatus[]> {
    return listQueues(this.connection);
  }

  /** The events that an observer kept failing on. */
  setAside(service: string, observer: string): Promise<AsideEvent[]> {
    return listAside(this.#queue(service, observer));
  }

  /** Gives an observer another go at those events. Resolves with their number. */
  requeue(service: string, observer: string): Promise<number> {
    return requeue(this.#queue(service, observer));
  }

  /** Discards all that is stored for an observer. Remove its service first, or agents will make the queue again. */
  deleteQueue(service: string, observer: string): Promise<void> {
    return deleteQueue(this.#queue(service, observer));
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  #queue(service: string, observer: string): StoredQueue {
    checkName('service name', service);
    checkName('observer name', observer);
    return new StoredQueue(this.connection, service, observer);
  }

  async #rollCall(service: string, digest?: string): Promise<ReplicaStatus[]> {
    const present = await rollCall(this.connection, service);
    return present
      .map(({ replica: id, version, manifestDigest, draining }) => ({
        id,
        version: version || undefined,
        current: manifestDigest === digest,
        draining,
      }))
      .sort((a, b) => (a.id < b.id ? -1 : 1));
  }
}
