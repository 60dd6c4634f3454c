import { LeaseCheck } from 'hookbus/proto/bus';
import { isManifest } from '../catalog/catalog.js';
import type { CatalogCopy } from '../catalog/catalog-copy.js';
import type { Connection } from '../connection.js';
import { StoredQueue } from '../observers/stored-queue.js';
import { tryDecode } from '../wire/envelopes.js';
import { Inbox } from '../wire/inbox.js';
import type { ServiceManifest } from '../wire/manifest.js';
import { Subjects, unguessableToken } from '../wire/subjects.js';
import { Roster } from './roster.js';
import { Silence } from './silence.js';

/** A worker that lost its NATS server needs about this long to find another. */
const RECONNECT_GRACE_MS = 1000;
const MAX_CALL_ID = 2 ** 32 - 1;

/** What an agent's process keeps about one service, across invocations. */
export class Service {
  readonly subjects: Subjects;
  readonly inbox: Inbox;
  readonly silence: Silence;
  readonly roster: Roster;
  /** What this process is called to the service's workers. */
  readonly agentId = unguessableToken();
  /** The leases that are held, or are being asked for. */
  readonly leases = new Set<string>();
  /** Set by each invocation that waits for its hooks. */
  isInUse = false;

  readonly #queues = new Map<string, StoredQueue>();
  #leaseCount = 0;
  #lastCallId = 0;
  #absentSince: number | undefined;
  #refreshing: Promise<unknown> | undefined;

  constructor(
    readonly connection: Connection,
    private readonly catalog: CatalogCopy,
    readonly address: string,
  ) {
    this.subjects = new Subjects(connection.namespace, address);
    this.inbox = new Inbox(connection, this.subjects);
    this.silence = new Silence(connection, this.subjects, this.inbox);
    this.roster = new Roster(this.inbox, this.subjects);
    connection.on('reconnect', () => this.seen());
    connection.subscribe(this.subjects.agent(this.agentId), ({ data, reply }) => {
      const leases = tryDecode(LeaseCheck, data)?.leases.filter((lease) => this.leases.has(lease));
      if (leases && reply) connection.publish(reply, LeaseCheck.encode({ leases }).finish());
    });
  }

  /** Keeps the roster fresh for as long as invocations need it. */
  expectInvocation(): void {
    if (this.isInUse && this.roster.refresh()) this.isInUse = false;
  }

  newLeaseId(): string {
    const id = `${this.agentId}-${(this.#leaseCount++).toString(36)}`;
    this.leases.add(id);
    return id;
  }

  newCallId(): number {
    this.#lastCallId = (this.#lastCallId % MAX_CALL_ID) + 1;
    return this.#lastCallId;
  }

  queueOf(observer: string): StoredQueue {
    const queue = this.#queues.get(observer) ?? new StoredQueue(this.connection, this.address, observer);
    this.#queues.set(observer, queue);
    return queue;
  }

  seen(): void {
    this.#absentSince = undefined;
    this.silence.end();
  }

  /** Notes that no replica is subscribed. Returns whether one may just be reconnecting. */
  missed(): boolean {
    this.#absentSince ??= performance.now();
    return performance.now() - this.#absentSince < RECONNECT_GRACE_MS;
  }

  /** The release that the catalog last named as current. */
  get current(): ServiceManifest | undefined {
    const entry = this.catalog.lastSeen.services.get(this.address);
    return isManifest(entry) ? entry : undefined;
  }

  /** Brings `current` up to date, if the catalog can be read. Callers share one attempt. */
  refresh(): Promise<unknown> {
    this.#refreshing ??= Promise.allSettled([this.catalog.current()]).then(() => {
      this.#refreshing = undefined;
    });
    return this.#refreshing;
  }
}
