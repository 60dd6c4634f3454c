import { setTimeout as delay } from 'node:timers/promises';
import { AckPolicy, type Consumer, type ConsumerMessages, type JsMsg } from '@nats-io/jetstream';
import { headers, nanos } from '@nats-io/transport-node';
import { type Hook, type HookSpec, InvalidValue } from 'hookbus/host';
import { Observation } from 'hookbus/proto/bus';
import type { Connection } from '../connection.js';
import { tryDecode } from '../wire/envelopes.js';
import type { HookRunner } from '../worker/hook-runner.js';
import type { Logger } from '../worker/log.js';
import { readObservation } from './observation.js';
import { CONSUMER_NAME, FAILURE_HEADER, StoredQueue } from './stored-queue.js';

const DEFAULT_RETRY_DELAYS_MS = [100, 500, 2000, 10_000, 30_000];
/** How long an event stays with a worker that has died. A live one renews its hold. */
const ACK_WAIT_MS = 5000;
const PULL_MS = 5000;
const PAUSE_AFTER_ERROR_MS = 500;
const UNORDERED_PER_REPLICA = 16;
const UNORDERED_IN_ALL = 1024;

interface Parts {
  readonly connection: Connection;
  readonly runner: HookRunner;
  readonly logger: Logger;
  readonly retryDelaysMs: readonly number[] | undefined;
}

/** One for each observer among the hooks. */
export function consumersFor(hooks: readonly Hook[], parts: Parts): QueueConsumer[] {
  const observers = hooks.filter(({ spec }) => spec.kind === 'observer');
  const specs = new Map(observers.map(({ spec }) => [spec.name, spec]));
  return [...specs.values()].map((spec) => new QueueConsumer(spec, observers, parts));
}

/** Feeds one observer from its queue. An event leaves the queue only once it is handled or set aside. */
export class QueueConsumer {
  readonly #queue: StoredQueue;
  readonly #hooksByEvent: ReadonlyMap<string, Hook>;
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
    this.#hooksByEvent = new Map(
      observers.filter((hook) => hook.spec.name === spec.name).map((hook) => [hook.spec.event, hook]),
    );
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
    this.parts.connection.on('reconnect', () => {
      // The server has forgotten the pull, and perhaps the queue too.
      this.#consumer = undefined;
      this.#pull?.stop();
    });
    this.#running = this.#run();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#pull?.stop();
    await this.#running;
    await Promise.all(this.#handling);
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    const capacity = this.spec.ordered ? 1 : UNORDERED_PER_REPLICA;
    let lastProblem: string | undefined;
    while (!signal.aborted) {
      try {
        while (this.#handling.size >= capacity) await Promise.race(this.#handling);
        const consumer = this.#consumer ?? (await this.prepare());
        if (signal.aborted) return;
        this.#pull = await consumer.fetch({ max_messages: capacity - this.#handling.size, expires: PULL_MS });
        for await (const message of this.#pull) {
          const handling: Promise<void> = this.#handle(message).finally(() => this.#handling.delete(handling));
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

  async #handle(message: JsMsg): Promise<void> {
    const { connection, logger, retryDelaysMs = DEFAULT_RETRY_DELAYS_MS } = this.parts;
    const renewal = setInterval(() => message.working(), ACK_WAIT_MS / 3);
    try {
      const observation = tryDecode(Observation, message.data);
      const failureCode = observation?.format ? await this.#observe(observation) : 'unreadable';
      // An event that this version has no use for would hold up the queue for all of the back-off.
      const delays =
        failureCode === 'unreadable' ? [] : failureCode === 'unavailable' ? retryDelaysMs.slice(0, 1) : retryDelaysMs;
      const retryDelay = delays[message.info.deliveryCount - 1];
      if (failureCode === undefined) {
        if (await message.ackAck()) await this.#queue.bodies.drop(observation?.body);
      } else if (retryDelay !== undefined) {
        message.nak(retryDelay);
      } else {
        await this.#setAside(message, failureCode);
        logger.warn(
          { hook: this.spec.name, eventId: observation?.eventId, code: failureCode },
          'An event was set aside',
        );
      }
    } catch (error) {
      // Unacknowledged, the event comes round again.
      logger.warn({ hook: this.spec.name, reason: connection.explain(error) }, "Can't settle an event with its queue");
    } finally {
      clearInterval(renewal);
    }
  }

  /** Resolves with the code of the failure, if there was one. */
  async #observe(observation: Observation): Promise<string | undefined> {
    const hook = this.#hooksByEvent.get(observation.event);
    // During a deploy, a replica of another version may have it.
    if (!hook) return 'unavailable';
    try {
      const call = await readObservation(this.#queue, observation);
      const deadline = performance.now() + hook.spec.timeoutMs;
      const outcome = await this.parts.runner.run({ hook, call, deadline, trace: observation.trace });
      if (!outcome) return 'timeout';
      return 'failure' in outcome ? outcome.failure.code : undefined;
    } catch (error) {
      if (error instanceof InvalidValue) return 'unreadable';
      throw error;
    }
  }

  async #setAside(message: JsMsg, failureCode: string): Promise<void> {
    await this.#queue.asideStream.ensure();
    const notes = headers();
    notes.set(FAILURE_HEADER, failureCode);
    const event = { subject: this.#queue.aside, data: message.data, headers: notes };
    await this.#queue.asideStream.publish(event, AbortSignal.timeout(ACK_WAIT_MS));
    await message.ackAck();
  }
}
