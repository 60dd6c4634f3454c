import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import type { Subscription } from '@nats-io/transport-node';
import { SetupError } from 'hookbus';
import { settleWithin } from 'hookbus/internal/async';
import type { Hook } from 'hookbus/internal/contract';
import { meterWorker } from 'hookbus/telemetry';
import { Catalog } from '../catalog/catalog.js';
import type { Connection } from '../connection.js';
import { MiB } from '../store-limits.js';
import type { ServiceManifest } from '../wire/manifest.js';
import { Subjects } from '../wire/subjects.js';
import { AgentWatch } from './agent-watch.js';
import { ConversationCache } from './conversation-cache.js';
import { HookRunner } from './hook-runner.js';
import { loggerFor } from './log.js';
import { consumersFor } from './observers/queue-consumer.js';
import type { WorkerOptions } from './options.js';
import { CandidateRegistration, type HeldBy, ReleaseRegistration } from './registration.js';
import { Replica } from './replica.js';
import { Standing } from './standing.js';

/** How long closing waits for agents to fetch large replies. */
const HANDOVER_MS = 2000;

interface Served {
  readonly manifest: ServiceManifest;
  readonly hooks: readonly Hook[];
  /** The ids of the releases that run in the same process, by service. */
  readonly companions: Record<string, string>;
}

/** One replica of a hook service. */
export class Worker {
  readonly service: string;
  /** The id of its release. */
  readonly release: string;
  /** The name that traces and `hookbus ls` show. */
  readonly replica = `${hostname()
    .replace(/[^\w-]/g, '-')
    .slice(0, 64)}-${process.pid}-${randomBytes(3).toString('hex')}`;

  readonly #connection: Connection;
  readonly #runner: HookRunner;
  readonly #replica: Replica;
  readonly #cache: ConversationCache;
  readonly #watch: AgentWatch;
  readonly #takeOpens: () => Subscription;
  #opens: Subscription;
  readonly #drainMs: number;
  readonly #stopMetering: () => void;
  readonly #openStanding: () => Promise<Standing>;
  #standing: Standing | undefined;
  #closing: Promise<void> | undefined;

  constructor(connection: Connection, { manifest, hooks, companions }: Served, options: WorkerOptions) {
    const { concurrency = 256, maxQueue = 1024, drainMs = 5000, cacheBytes = 64 * MiB } = options;
    const logger = loggerFor(manifest.service, options.logger);
    const subjects = new Subjects(connection.namespace, manifest.address);
    const runner = new HookRunner(this.replica, { concurrency, maxQueue }, logger);
    const callable = new Map(
      hooks.filter(({ spec }) => spec.kind !== 'observer').map((hook) => [hook.spec.name, hook]),
    );
    const cache = new ConversationCache(cacheBytes);
    // It may have missed a deletion.
    connection.on('reconnect', () => cache.clear());
    const onRecheck = () => this.#standing?.recheck();
    const replica = new Replica({
      id: this.replica,
      connection,
      manifest,
      hooks: callable,
      runner,
      cache,
      companions,
      onRecheck,
    });

    this.service = manifest.service;
    this.release = manifest.release;
    this.#connection = connection;
    this.#runner = runner;
    this.#replica = replica;
    this.#cache = cache;
    this.#drainMs = drainMs;
    this.#watch = new AgentWatch({ connection, subjects, replica, hooks, runner, logger });
    this.#stopMetering = meterWorker(manifest.service, {
      load: () => ({
        ...runner.load,
        invocations: replica.invocations.size,
        refused: replica.refusedAsFull,
        cacheBytes: cache.bytes,
        evictions: cache.evictions,
      }),
      backlogs: async () => this.#standing?.backlogs() ?? [],
    });
    connection.subscribe(subjects.replica(this.replica), replica.handle);
    connection.subscribe(subjects.all, replica.handle);
    // Agents choose the release, so a promotion binds before its replicas have heard of it.
    this.#takeOpens = () => connection.subscribe(subjects.release(manifest.release), replica.handle, 'replicas');
    this.#opens = this.#takeOpens();

    this.#openStanding = async () => {
      const catalog = await Catalog.openForWorker(connection, manifest.service);
      const application = { manifest, label: options.release, consent: options.promote, by: this.replica };
      const registration = options.shadow
        ? new CandidateRegistration(connection, catalog, application)
        : new ReleaseRegistration(catalog, application);
      const makeConsumers = () =>
        consumersFor(hooks, { connection, runner, logger, retryDelaysMs: options.observerRetryDelaysMs });
      return new Standing({ connection, registration, makeConsumers, logger, manifest, replica: this.replica });
    };
  }

  /** Whether it takes new invocations right now. */
  get serving(): boolean {
    const { state, isSuspended } = this.#replica;
    return this.#connection.connected && state === 'serving' && !isSuspended && this.standsBy === undefined;
  }

  /** Why its release is not the current one, such as "it drops the hook no-drop". Nothing if it is. */
  get standsBy(): string | undefined {
    return this.#standing?.standsBy;
  }

  /** The first step of start-up, which is internal, as are the next two methods. */
  prepare(): Promise<void> {
    const connection = this.#connection;
    return connection.starting(`register "${this.service}"`, async () => {
      // Hooks that are registered but can't be called would block every agent.
      await connection.nats.flush();
      if (connection.denial)
        throw new SetupError(`NATS won't let "${this.service}" serve. ${connection.denial}. Check its permissions.`);
      this.#standing = await this.#openStanding();
      return this.#standing.prepare();
    });
  }

  async wouldStandBy(): Promise<boolean> {
    return this.#standing?.wouldStandBy() ?? false;
  }

  register(heldBy: HeldBy): Promise<void> {
    return this.#connection.starting(`register "${this.service}"`, async () => this.#standing?.begin(heldBy));
  }

  /**
   * For when the process that runs its hooks has ended. Until `resume`, it takes no work, and agents move their open
   * invocations to other replicas, as they would after a crash. Both are internal.
   */
  suspend(): void {
    if (this.#replica.isSuspended) return;
    this.#replica.isSuspended = true;
    if (!this.#opens.isClosed()) this.#opens.drain().catch(() => {});
    this.#standing?.setSuspended(true);
    for (const lease of this.#replica.invocations.keys()) this.#replica.release(lease);
  }

  resume(): void {
    if (!this.#replica.isSuspended || this.#closing) return;
    this.#replica.isSuspended = false;
    this.#opens = this.#takeOpens();
    this.#standing?.setSuspended(false);
  }

  /** Finishes the work in hand and leaves. The hooks stay registered, unless they are a candidate's and this is its last replica. */
  close(): Promise<void> {
    this.#closing ??= this.#drain();
    return this.#closing;
  }

  async #drain(): Promise<void> {
    this.#replica.state = 'draining';
    const ended = this.#standing?.end();
    // Not `unsubscribe`, which would drop the requests that are on their way here.
    if (!this.#opens.isClosed()) this.#opens.drain().catch(() => {});
    await settleWithin(this.#drainMs, this.#replica.leases.idle());

    this.#replica.state = 'stopping';
    this.#watch.stop();
    this.#cache.stop();
    this.#stopMetering();
    await ended;
    await this.#runner.activity.idle();
    // The last reply leaves just after its hook has ended.
    await setImmediate();
    await settleWithin(HANDOVER_MS, this.#replica.budget.transfers.idle());
    await this.#connection.close();
  }
}
