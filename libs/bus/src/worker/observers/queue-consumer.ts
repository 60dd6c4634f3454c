import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { AckPolicy, type Consumer, type ConsumerMessages } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Hook, HookSpec } from 'hookbus/internal/contract';
import { CONSUMER_NAME, StoredQueue } from '../../observers/stored-queue.js';
import { ACK_WAIT_MS, Deliveries, type Parts } from './deliveries.js';

const PULL_MS = 5000;
const PAUSE_AFTER_ERROR_MS = 500;
/** The server sends each only once the last is acknowledged, so one pull can serve many, and saves each a round trip. */
const ORDERED_PER_PULL = 256;
const UNORDERED_PER_REPLICA = 16;
const UNORDERED_IN_ALL = 1024;

/** One for each observer among the hooks. */
export function consumersFor(hooks: readonly Hook[], parts: Parts): QueueConsumer[] {
  const observers = hooks.filter(({ spec }) => spec.kind === 'observer');
  const specs = new Map(observers.map(({ spec }) => [spec.name, spec]));
  return [...specs.values()].map((spec) => new QueueConsumer(spec, observers, parts));
}

/** Feeds one observer from its queue. An event leaves the queue only once it is handled or set aside. */
export class QueueConsumer {
  readonly #queue: StoredQueue;
  readonly #deliveries: Deliveries;
  readonly #handling = new Set<Promise<void>>();
  readonly #stopping = new AbortController();
  #consumer: Consumer | undefined;
  #pull: ConsumerMessages | undefined;
  #running: Promise<void> | undefined;

  constructor(
    private readonly spec: HookSpec,
    observers: readonly Hook[],
    private readonly parts: Parts,
  ) {
    this.#queue = new StoredQueue(parts.connection, spec.service, spec.name);
    const hooks = observers.filter((hook) => hook.spec.name === spec.name);
    setMaxListeners(UNORDERED_PER_REPLICA + 1, this.#stopping.signal);
    this.#deliveries = new Deliveries(this.#queue, hooks, parts, this.#stopping.signal);
  }

  async prepare(): Promise<Consumer> {
    const { manager, js } = this.parts.connection;
    await this.#queue.stream.ensure();
    // Order survives a redelivery only with one event out at a time.
    const limit = { max_ack_pending: this.spec.ordered ? 1 : UNORDERED_IN_ALL };
    const existing = await manager.consumers.info(this.#queue.stream.name, CONSUMER_NAME).catch(() => undefined);
    const info = existing
      ? await manager.consumers.update(this.#queue.stream.name, CONSUMER_NAME, limit)
      : await manager.consumers.add(this.#queue.stream.name, {
          durable_name: CONSUMER_NAME,
          filter_subject: this.#queue.events,
          ack_policy: AckPolicy.Explicit,
          ack_wait: nanos(ACK_WAIT_MS),
          ...limit,
        });
    this.#consumer = js.consumers.getConsumerFromInfo(info);
    return this.#consumer;
  }

  /** How many events wait in the queue, for all replicas together. */
  async backlog(): Promise<{ observer: string; events: number }> {
    const info = await this.parts.connection.manager.consumers.info(this.#queue.stream.name, CONSUMER_NAME);
    return { observer: this.spec.name, events: info.num_pending + info.num_ack_pending };
  }

  start(): void {
    this.parts.connection.on('reconnect', this.#onReconnect);
    this.#queue.keepCollecting();
    this.#running = this.#run();
  }

  async stop(): Promise<void> {
    this.parts.connection.off('reconnect', this.#onReconnect);
    this.#queue.stopCollecting();
    this.#stopping.abort();
    this.#pull?.stop();
    await this.#running;
    await Promise.all(this.#handling);
  }

  /** The server has forgotten the pull, and perhaps the queue too. */
  readonly #onReconnect = (): void => {
    this.#consumer = undefined;
    this.#pull?.stop();
  };

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    const { ordered } = this.spec;
    const capacity = ordered ? 1 : UNORDERED_PER_REPLICA;
    let lastProblem: string | undefined;
    while (!signal.aborted) {
      try {
        while (this.#handling.size >= capacity) await Promise.race(this.#handling);
        const consumer = this.#consumer ?? (await this.prepare());
        if (signal.aborted) return;
        const wanted = ordered ? ORDERED_PER_PULL : capacity - this.#handling.size;
        this.#pull = await consumer.fetch({ max_messages: wanted, expires: PULL_MS });
        for await (const message of this.#pull) {
          // A redelivery, or what an unordered release left unacknowledged, can come while another event is in hand.
          const turn = ordered ? Promise.all(this.#handling) : undefined;
          const handling: Promise<void> = this.#deliveries
            .handle(message, turn)
            .finally(() => this.#handling.delete(handling));
          this.#handling.add(handling);
        }
        lastProblem = undefined;
      } catch (error) {
        const reason = this.parts.connection.explain(error);
        if (reason !== lastProblem && !signal.aborted)
          this.parts.logger.warn({ hook: this.spec.name, reason }, "Can't read a queue");
        lastProblem = reason;
        this.#consumer = undefined;
        await delay(PAUSE_AFTER_ERROR_MS, undefined, { signal }).catch(() => {});
      }
    }
  }
}
