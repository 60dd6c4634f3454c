import { setImmediate } from 'node:timers/promises';
import { SetupError } from 'hookbus';
import {
  bindingEntries,
  bindingEntry,
  Catalog,
  isManifest,
  type Mode,
  noReleases,
  rollCall,
  withOrder,
  withRemoval,
} from 'hookbus/internal/bus/catalog';
import { Connection, type ConnectOptions, connectOptionsSchema } from 'hookbus/internal/bus/connection';
import { StoredQueue } from 'hookbus/internal/bus/queues';
import type { LiveDecision } from 'hookbus/internal/bus/wire';
import { candidateOf, isPositional, serviceAt } from 'hookbus/internal/bus/wire';
import { checkName, checkSetup } from 'hookbus/internal/setup';
import { z } from 'zod';
import { type ChangeRecord, changeLog } from './change-log.js';
import { History } from './history/history.js';
import { type AsideEvent, deleteQueue, listAside, listQueues, type QueueStatus, requeue } from './inspect-queues.js';
import { type Promotion, promote } from './promotion.js';
import { type ReplicaStatus, replicaStatuses, type ServiceStatus, serviceStatus } from './service-status.js';
import { listenToTail } from './tail.js';

const bySchema = z.string().min(1).max(256);
const promotionSchema = z.object({ release: z.string().optional(), replaces: z.string().nullish(), by: bySchema });
const orderSchema = z.object({ mode: z.enum(['enabled', 'shadowed', 'disabled']), by: bySchema });

export async function connectOperator(options: ConnectOptions = {}): Promise<Operator> {
  checkSetup("The bus's configuration", connectOptionsSchema, options as unknown);
  const connection = await Connection.open('hookbus operator', options);
  return new Operator(connection, await connection.starting('read the catalog', () => Catalog.open(connection)));
}

/** Looks at a bus and changes it, as the `hookbus` command does. */
export class Operator {
  /** The runs that a `DecisionLog` has recorded. */
  readonly history: History;

  constructor(
    private readonly connection: Connection,
    private readonly catalog: Catalog,
  ) {
    this.history = new History(connection);
  }

  /** The registered services and their candidates, by name. */
  async services(): Promise<ServiceStatus[]> {
    const contents = await this.catalog.read();
    const statuses = [...bindingEntries(contents)]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(async ([address, entry]) => {
        const record = contents.releases.get(address);
        // A new service has no current release while another of its process holds it back.
        const isWaiting = record !== undefined && 'known' in record && record.known.length > 0;
        if (entry === 'removed' && !isWaiting) return [];
        const present = await rollCall(this.connection, address);
        return entry === 'removed' && present.length === 0 ? [] : serviceStatus(address, entry, { contents, present });
      });
    return (await Promise.all(statuses)).flat();
  }

  /** The latest registrations, promotions, orders and removals of every service, oldest first. */
  async log(): Promise<ChangeRecord[]> {
    return changeLog(await this.catalog.read());
  }

  /**
   * Makes a running release current, from the next invocation on, and with it the other services of its process.
   * `release` is an id, a label or a version. It may be left out when only one stands by. With `replaces`, it is
   * refused unless the release of that id is still current, or with `null`, unless none is.
   */
  async promote(
    service: string,
    { release, replaces, by }: { release?: string; replaces?: string | null; by: string },
  ): Promise<Promotion[]> {
    checkName('service name', service);
    checkSetup('The promotion', promotionSchema, { release, replaces, by });
    return promote({ connection: this.connection, catalog: this.catalog }, { service, release, replaces, by });
  }

  /**
   * Takes a service and its candidate, or the candidate alone, out of every invocation that starts later.
   * A worker that starts afterwards puts it back, and then no earlier release or order has a say.
   */
  async remove(
    service: string,
    { candidate = false, by = 'unknown' } = {},
  ): Promise<{ wasRegistered: boolean; replicas: readonly ReplicaStatus[] }> {
    checkName('service name', service);
    checkSetup('The order', orderSchema, { mode: 'enabled', by });
    const { catalog } = this;
    const contents = await catalog.read();
    const hadCandidate = bindingEntry(contents, candidateOf(service)) !== 'removed';
    const hadRelease = !candidate && bindingEntry(contents, service) !== 'removed';
    if (!candidate) {
      // Marked even if it is unknown, as agents remember a service that was lost with the store.
      const forget = (stored = noReleases()) => withRemoval(stored, by);
      await catalog.changeReleases(service, forget, { overwriteUnreadable: true });
      await catalog.removeManifest(service);
      const lifting = { hook: '', mode: 'enabled', by, atMs: Date.now(), manifestDigest: '' };
      await catalog.changeControls(service, (controls) =>
        controls.inForce.length > 0 ? withOrder(controls, lifting) : undefined,
      );
    }
    if (candidate || hadCandidate) await catalog.removeManifest(candidateOf(service));
    if (hadCandidate) await catalog.logCandidate(service, { action: 'removed', by });
    const present = await rollCall(this.connection, candidate ? candidateOf(service) : service);
    return { wasRegistered: hadRelease || hadCandidate, replicas: replicaStatuses(present) };
  }

  /** Disables, shadows or enables a service or one hook, from the next invocation on. It outlasts restarts of the workers. */
  async order(mode: Mode, { service, hook, by }: { service: string; hook?: string; by: string }): Promise<void> {
    checkName('service name', service);
    checkSetup('The order', orderSchema, { mode, by });
    const manifest = bindingEntry(await this.catalog.read(), service);
    if (!isManifest(manifest)) {
      throw new SetupError(
        `No service named "${service}" is registered and readable. "hookbus ls" lists those that are.`,
      );
    }
    const spec = manifest.specs.find(({ name }) => name === hook);
    if (hook !== undefined && !spec) {
      const names = new Set(manifest.specs.map(({ name }) => name));
      throw new SetupError(`"${service}" has no hook named ${JSON.stringify(hook)}. It has ${[...names].join(', ')}.`);
    }
    const manifestDigest = spec && isPositional(spec) ? manifest.digest : '';
    const order = { hook: hook ?? '', mode, by, atMs: Date.now(), manifestDigest };
    await this.catalog.changeControls(service, (controls) => withOrder(controls, order));
  }

  /** Hears the decisions of every agent as they are made, until the function that it returns is called. */
  async tail(onDecision: (decision: LiveDecision) => void, { content = false } = {}): Promise<() => void> {
    const stop = listenToTail(this.connection, content ? 'content' : 'decisions', onDecision);
    await setImmediate();
    await this.connection.nats.flush();
    if (!this.connection.denial) return stop;
    stop();
    throw new SetupError(`NATS won't let this user listen. ${this.connection.denial}. Check its permissions.`);
  }

  async queues(): Promise<QueueStatus[]> {
    return listQueues(this.connection, [...bindingEntries(await this.catalog.read()).keys()].map(serviceAt));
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
}
