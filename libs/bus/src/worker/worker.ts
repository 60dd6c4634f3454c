import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import type { Subscription } from '@nats-io/transport-node';
import { SetupError } from 'hookbus';
import { type Hook, settleWithin } from 'hookbus/host';
import { meterWorker } from 'hookbus/telemetry';
import { Catalog } from '../catalog/catalog.js';
import { rollCall } from '../catalog/roll-call.js';
import type { Connection } from '../connection.js';
import { consumersFor, type QueueConsumer } from '../observers/queue-consumer.js';
import { throughElection } from '../store/election.js';
import { hooksDropped, type ServiceManifest } from '../wire/manifest.js';
import { Subjects } from '../wire/subjects.js';
import { AgentWatch } from './agent-watch.js';
import { HookRunner } from './hook-runner.js';
import { type Logger, SILENT } from './log.js';
import type { WorkerOptions } from './options.js';
import { Replica } from './replica.js';
import { Slots } from './slots.js';

const RESTORE_INTERVAL_MS = 5000;
/** How long closing waits for agents to fetch large replies. */
const HANDOVER_MS = 2000;

/** One replica of a hook service. */
export class Worker {
  readonly service: string;
  /** The name that traces and `hookbus ls` show. */
  readonly replica = `${hostname()
    .replace(/[^\w-]/g, '-')
    .slice(0, 64)}-${process.pid}-${randomBytes(3).toString('hex')}`;
  readonly ready: Promise<void>;

  readonly #connection: Connection;
  readonly #runner: HookRunner;
  readonly #replica: Replica;
  readonly #watch: AgentWatch;
  readonly #opens: readonly Subscription[];
  readonly #consumers: readonly QueueConsumer[];
  readonly #drainMs: number;
  readonly #stopMetering: () => void;
  #withdraw: (() => Promise<void>) | undefined;
  #restoring: NodeJS.Timeout | undefined;
  #closing: Promise<void> | undefined;

  constructor(connection: Connection, manifest: ServiceManifest, hooks: readonly Hook[], options: WorkerOptions) {
    const { concurrency = 256, maxQueue = 1024, drainMs = 5000, logger = SILENT } = options;
    const subjects = new Subjects(connection.namespace, manifest.address);
    const runner = new HookRunner(this.replica, new Slots(concurrency, maxQueue), logger);
    const callable = new Map(
      hooks.filter(({ spec }) => spec.kind !== 'observer').map((hook) => [hook.spec.name, hook]),
    );
    const replica = new Replica({ id: this.replica, connection, manifest, hooks: callable, runner });

    this.service = manifest.service;
    this.#connection = connection;
    this.#runner = runner;
    this.#replica = replica;
    this.#drainMs = drainMs;
    this.#watch = new AgentWatch({ connection, subjects, replica, hooks, runner, logger });
    this.#consumers = consumersFor(hooks, { connection, runner, logger, retryDelaysMs: options.observerRetryDelaysMs });
    this.#stopMetering = meterWorker(manifest.service, {
      load: () => ({
        running: runner.slots.running,
        queued: runner.slots.queued,
        invocations: replica.invocations.size,
        refused: replica.refusedAsFull,
      }),
      backlogs: () => Promise.all(this.#consumers.map((consumer) => consumer.backlog())),
    });
    connection.subscribe(subjects.replica(this.replica), replica.handle);
    connection.subscribe(subjects.all, replica.handle);
    this.#opens = [subjects.open, subjects.version(manifest.digest)].map((group) =>
      connection.subscribe(group, replica.handle, 'replicas'),
    );
    this.ready = connection.starting(`register "${manifest.service}"`, () => this.#register(manifest, logger));
    this.ready.catch(() => this.close());
  }

  /** Whether it can take work right now. */
  get serving(): boolean {
    return this.#connection.connected && this.#replica.state === 'serving';
  }

  /** Finishes the work in hand and leaves. The hooks stay registered, unless they are a candidate's and this is its last replica. */
  close(): Promise<void> {
    this.#closing ??= this.#drain();
    return this.#closing;
  }

  async #register(manifest: ServiceManifest, logger: Logger): Promise<void> {
    const connection = this.#connection;
    // Hooks that are registered but can't be called would block every agent.
    await connection.nats.flush();
    if (connection.denial)
      throw new SetupError(`NATS won't let "${this.service}" serve. ${connection.denial}. Check its permissions.`);
    const catalog = await Catalog.openForWorker(connection, manifest);
    for (const consumer of this.#consumers) await throughElection(connection, () => consumer.prepare());
    const replaced = await throughElection(connection, () => catalog.get(manifest.address));
    await catalog.register(manifest);
    const dropped = typeof replaced === 'object' && 'specs' in replaced ? hooksDropped(replaced, manifest) : [];
    // It may be a new version, or another team's file with the same name.
    if (dropped.length > 0)
      logger.warn({ dropped }, 'This replaces a service of the same name, and these of its hooks no longer apply');
    for (const consumer of this.#consumers) consumer.start();

    if (manifest.address !== manifest.service) {
      this.#withdraw = async () => {
        const present = await rollCall(connection, manifest.address);
        if (present.every(({ draining }) => draining)) await catalog.remove(manifest.address);
      };
    }

    // NATS may come back without its store, and a newer version may be rolled back.
    const restore = () =>
      void catalog.restore(manifest).catch((error: unknown) => {
        if (this.serving) logger.warn({ reason: connection.explain(error) }, "Can't check the catalog");
      });
    connection.on('reconnect', restore);
    this.#restoring = setInterval(restore, RESTORE_INTERVAL_MS).unref();
  }

  async #drain(): Promise<void> {
    clearInterval(this.#restoring);
    this.#replica.state = 'draining';
    const consumers = Promise.all(this.#consumers.map((consumer) => consumer.stop()));
    // Not `unsubscribe`, which would drop the requests that are on their way here.
    for (const opens of this.#opens) if (!opens.isClosed()) opens.drain().catch(() => {});
    await this.#withdraw?.().catch(() => {});
    await settleWithin(this.#drainMs, this.#replica.leases.idle());

    this.#replica.state = 'stopping';
    this.#watch.stop();
    this.#stopMetering();
    await consumers;
    await this.#runner.activity.idle();
    // The last reply leaves just after its hook has ended.
    await setImmediate();
    await settleWithin(HANDOVER_MS, this.#replica.budget.transfers.idle());
    await this.#connection.close();
  }
}
