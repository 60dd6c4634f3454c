import type { Connection } from '../connection.js';
import { throughElection } from '../store/election.js';
import type { ServiceManifest } from '../wire/manifest.js';
import type { Logger } from './log.js';
import type { QueueConsumer } from './observers/queue-consumer.js';
import type { HeldBy, Registration } from './registration.js';

/** Whoever changes the releases tells the replicas. This is for when that message, or the whole store, is lost. */
const CHECK_INTERVAL_MS = 5000;
const RETRY_DELAY_MS = 250;

interface Parts {
  readonly connection: Connection;
  readonly registration: Registration;
  /** A consumer that has stopped doesn't start again. */
  readonly makeConsumers: () => QueueConsumer[];
  readonly logger: Logger;
  readonly manifest: ServiceManifest;
  readonly replica: string;
}

/** Follows whether a replica's release is current. Only then does it read the observers' queues. */
export class Standing {
  #consumers: QueueConsumer[] = [];
  #isConsuming = false;
  #isSuspended = false;
  #state: 'starting' | 'following' | 'ended' = 'starting';
  #wasCurrent: boolean | undefined;
  #timer: NodeJS.Timeout | undefined;
  #retry: NodeJS.Timeout | undefined;
  #lastProblem: string | undefined;
  #checking: Promise<void> = Promise.resolve();
  #isCheckDue = false;
  #stopping: Promise<unknown> = Promise.resolve();

  constructor(private readonly parts: Parts) {}

  get standsBy(): string | undefined {
    return this.parts.registration.standsBy;
  }

  backlogs(): Promise<{ observer: string; events: number }[]> {
    return Promise.all(this.#consumers.map((consumer) => consumer.backlog()));
  }

  /** Makes the queues of a release that is about to bind. */
  async prepare(): Promise<void> {
    const { connection, registration, makeConsumers } = this.parts;
    if (await registration.wouldStandBy()) return;
    this.#consumers = makeConsumers();
    for (const consumer of this.#consumers) await throughElection(connection, () => consumer.prepare());
  }

  wouldStandBy(): Promise<boolean> {
    return this.parts.registration.wouldStandBy();
  }

  async begin(heldBy: HeldBy): Promise<void> {
    await this.parts.registration.register(heldBy);
    this.#state = 'following';
    this.#follow();
    this.parts.connection.on('reconnect', () => this.recheck());
    this.#timer = setInterval(() => this.recheck(), CHECK_INTERVAL_MS).unref();
    // Word of a change may have come while this was registering.
    this.recheck();
  }

  /** One check runs at a time, and at most one more waits. */
  recheck(): void {
    if (this.#isCheckDue) return;
    this.#isCheckDue = true;
    this.#checking = this.#checking.then(() => {
      this.#isCheckDue = false;
      return this.#check();
    });
  }

  /** A replica whose hooks can't run leaves the observers' queues to others. */
  setSuspended(isSuspended: boolean): void {
    this.#isSuspended = isSuspended;
    if (this.#state === 'following') this.#follow();
  }

  async end(): Promise<void> {
    const wasRegistered = this.#state === 'following';
    this.#state = 'ended';
    clearInterval(this.#timer);
    this.#stopConsuming();
    if (wasRegistered) await this.parts.registration.withdraw().catch(() => {});
    await this.#stopping;
  }

  async #check(): Promise<void> {
    const { connection, registration, logger } = this.parts;
    if (this.#state !== 'following') return;
    const problem = await registration.check().then(
      () => undefined,
      (error: unknown) => connection.explain(error),
    );
    if (this.#state !== 'following') return;
    if (problem !== undefined && connection.connected) {
      if (problem !== this.#lastProblem) logger.warn({ reason: problem }, "Can't check the catalog");
      // Until a lost catalog is filled again, agents that start know nothing of this service.
      clearTimeout(this.#retry);
      this.#retry = setTimeout(() => this.recheck(), RETRY_DELAY_MS).unref();
    }
    this.#lastProblem = problem;
    this.#follow();
  }

  #follow(): void {
    const { standsBy, isReplaced } = this.parts.registration;
    // After a removal no other release would read what is still queued.
    if (isReplaced || this.#isSuspended) this.#stopConsuming();
    else if (standsBy === undefined) this.#startConsuming();
    if (this.#wasCurrent !== (standsBy === undefined)) this.#report(standsBy);
    this.#wasCurrent = standsBy === undefined;
  }

  #report(reason: string | undefined): void {
    const { logger, manifest, replica } = this.parts;
    const { service, release } = manifest;
    if (reason === undefined) {
      if (this.#wasCurrent === false) logger.info({ replica, release }, 'ready');
      return;
    }
    const advice = `To make it current, run "hookbus promote ${service} ${release}".`;
    logger.warn({ replica, release, reason, advice }, 'standing by');
  }

  #startConsuming(): void {
    if (this.#isConsuming) return;
    this.#isConsuming = true;
    if (this.#consumers.length === 0) this.#consumers = this.parts.makeConsumers();
    for (const consumer of this.#consumers) consumer.start();
  }

  #stopConsuming(): void {
    this.#isConsuming = false;
    this.#stopping = Promise.all([this.#stopping, ...this.#consumers.splice(0).map((consumer) => consumer.stop())]);
  }
}
