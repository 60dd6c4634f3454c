import type { JsMsg } from '@nats-io/jetstream';
import { headers } from '@nats-io/transport-node';
import { settleWithin, untilAborted } from 'hookbus/internal/async';
import type { Hook } from 'hookbus/internal/contract';
import { InvalidValue } from 'hookbus/internal/values';
import { Observation } from 'hookbus/proto/bus';
import type { Connection } from '../../connection.js';
import { readObservation } from '../../observers/observation.js';
import { FAILURE_HEADER, type StoredQueue } from '../../observers/stored-queue.js';
import { tryDecode } from '../../wire/envelopes.js';
import type { HookRunner } from '../hook-runner.js';
import type { Logger } from '../log.js';
import { Attempts } from './attempts.js';

/** How long an event stays with a worker that has died. A live one renews its hold. */
export const ACK_WAIT_MS = 5000;
const DEFAULT_RETRY_DELAYS_MS = [100, 500, 2000, 10_000, 30_000];
/** How often a process may die while it runs an event under suspicion. The first death only makes the event a suspect. */
const MAX_DEATHS = 4;
/** After this, a suspect that is stuck no longer holds up the others. */
const MAX_TURN_MS = 30_000;

/** Suspects take turns, across all observers of the process, so that its next death points at one of them. */
let lastTurn: Promise<unknown> = Promise.resolve();

export interface Parts {
  readonly connection: Connection;
  readonly runner: HookRunner;
  readonly logger: Logger;
  readonly retryDelaysMs: readonly number[] | undefined;
}

/** Takes each event that a queue delivers to one of three ends: it is handled, given back for a retry, or set aside. */
export class Deliveries {
  constructor(
    private readonly queue: StoredQueue,
    private readonly hooks: readonly Hook[],
    private readonly parts: Parts,
    private readonly stopping: AbortSignal,
  ) {}

  /** Holds the event, and starts on it once `turn` has resolved. Never rejects. */
  async handle(message: JsMsg, turn?: Promise<unknown>): Promise<void> {
    const { connection, logger } = this.parts;
    const renewal = setInterval(() => message.working(), ACK_WAIT_MS / 3);
    try {
      await turn;
      const attempts = new Attempts(this.queue, message);
      await attempts.load();
      await (attempts.isSuspect ? this.#runInTurn(message, attempts) : this.#run(message, attempts));
    } catch (error) {
      // Unacknowledged, the event comes round again.
      const reason = connection.explain(error);
      logger.warn({ hook: this.queue.observer, reason }, "Can't settle an event with its queue");
    } finally {
      clearInterval(renewal);
    }
  }

  async #runInTurn(message: JsMsg, attempts: Attempts): Promise<void> {
    const earlier = lastTurn;
    const run = (async () => {
      await untilAborted(this.stopping, earlier).catch(() => {});
      if (this.stopping.aborted) return message.nak();
      if ((await attempts.begin()) >= MAX_DEATHS) return this.#setAside(message, attempts, 'crashed');
      return this.#run(message, attempts);
    })();
    lastTurn = earlier.then(() => settleWithin(MAX_TURN_MS, run));
    await run;
  }

  async #run(message: JsMsg, attempts: Attempts): Promise<void> {
    const observation = tryDecode(Observation, message.data);
    try {
      const failureCode = observation?.format ? await this.#observe(observation) : 'unreadable';
      if (failureCode !== undefined) return await this.#fail(message, attempts, failureCode);
      await this.queue.bodies.drop(observation?.body, message.seq, () => message.ackAck());
    } catch (error) {
      // The process has lived, so trouble with NATS must not count against the event.
      await attempts.settle({ failed: false }).catch(() => {});
      throw error;
    }
    await attempts.forget();
  }

  /** Resolves with the code of the failure, if there was one. */
  async #observe(observation: Observation): Promise<string | undefined> {
    const hook = this.hooks.find(({ spec }) => spec.event === observation.event);
    // During a deploy, a replica of another version may have it.
    if (!hook) return 'unavailable';
    try {
      const call = await readObservation(this.queue, observation);
      const deadline = performance.now() + hook.spec.timeoutMs;
      const outcome = await this.parts.runner.run({ hook, call, deadline, trace: observation.trace });
      if (!outcome) return 'timeout';
      return 'failure' in outcome ? outcome.failure.code : undefined;
    } catch (error) {
      if (error instanceof InvalidValue) return 'unreadable';
      throw error;
    }
  }

  async #fail(message: JsMsg, attempts: Attempts, failureCode: string): Promise<void> {
    const { retryDelaysMs = DEFAULT_RETRY_DELAYS_MS } = this.parts;
    // An event that this version has no use for would hold up the queue for all of the back-off.
    const delays =
      failureCode === 'unreadable' ? [] : failureCode === 'unavailable' ? retryDelaysMs.slice(0, 1) : retryDelaysMs;
    await attempts.settle({ failed: true });
    const retryDelay = delays[attempts.failures - 1];
    if (retryDelay === undefined) await this.#setAside(message, attempts, failureCode);
    else message.nak(retryDelay);
  }

  async #setAside(message: JsMsg, attempts: Attempts, failureCode: string): Promise<void> {
    const { asideStream, aside, observer } = this.queue;
    await asideStream.ensure();
    const notes = headers();
    notes.set(FAILURE_HEADER, failureCode);
    await asideStream.publish({ subject: aside, data: message.data, headers: notes }, AbortSignal.timeout(ACK_WAIT_MS));
    await message.ackAck();
    const eventId = tryDecode(Observation, message.data)?.eventId;
    this.parts.logger.warn({ hook: observer, eventId, code: failureCode }, 'An event was set aside');
    await attempts.forget();
  }
}
