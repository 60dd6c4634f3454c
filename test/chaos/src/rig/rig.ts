import { connectBus, type SessionKey, type Sessions } from 'hookbus/bus';
import {
  byConversation,
  type Evidence,
  type Period,
  type Receipt,
  type StoredConversation,
} from '../check/evidence.js';
import { checkObservations } from '../check/losses.js';
import { Journals } from '../journal.js';
import { Load } from '../load/load.js';
import { until } from '../until.js';
import type { Cluster } from './cluster.js';
import { Fleet } from './fleet.js';
import { Operator } from './operator.js';
import { Releases } from './releases.js';

/** This many invocations in a row have to succeed before a fault counts as over. */
const SUCCESSES_TO_CALM = 10;
const READERS = 8;

/** The system under test, its load, and what is known so far of what it did. */
export class Rig {
  readonly fleet: Fleet;
  readonly load: Load;
  readonly journals: Journals;
  readonly operator: Operator;
  readonly releases: Releases;
  readonly wipedPeriods: Period[] = [];
  readonly stalls: string[] = [];
  readonly #conversations = new Map<string, StoredConversation | string>();

  constructor(
    readonly cluster: Cluster,
    options: { readonly folder: string; readonly seed: number; readonly rate: number },
  ) {
    this.fleet = new Fleet(cluster, options.folder);
    this.load = new Load(this.fleet, options);
    this.journals = new Journals(options.folder);
    this.operator = new Operator(cluster, options.folder);
    this.releases = new Releases(this.fleet, this.operator);
  }

  /** The invocations that ended later. The straggler that the last fault waited for ends in that very millisecond. */
  receiptsSince(time: number): Receipt[] {
    return this.load.receipts.filter(({ endedAt }) => endedAt > time);
  }

  /** Brings back what is missing, and waits until all is well, so that one fault isn't charged with another's harm. */
  async recover(): Promise<void> {
    await this.cluster.whole();
    await this.fleet.replenish();
    await this.fleet.retireExtras();
    await this.calm();
  }

  /** Waits until invocations succeed again, and those that were under way have ended. */
  async calm(): Promise<void> {
    await this.load.landed();
    const from = Date.now();
    await until('invocations to succeed again', () => {
      const latest = this.receiptsSince(from).slice(-SUCCESSES_TO_CALM);
      const failure = latest.find(({ failure }) => failure)?.failure;
      if (failure) throw new Error(failure.message);
      return latest.length === SUCCESSES_TO_CALM;
    });
    await this.load.landed();
  }

  /** Pauses the load, lets the observers catch up, and reads the conversations that haven't been read. */
  async takeStock(): Promise<void> {
    await this.load.endConversations();
    // The checker names the observations that never came.
    await until('the observers', () => checkObservations(this.evidence()).next().done).catch(() => {});
    await this.#eachConversation(this.load.receipts, (sessions, key) => this.#read(sessions, key));
  }

  /** Frees the room that finished conversations take. The checker still gets what they held. */
  async deleteConversations(receipts: readonly Receipt[]): Promise<void> {
    await this.#eachConversation(receipts, async (sessions, key) => {
      await this.#read(sessions, key);
      await sessions.delete(key).catch((error: unknown) => {
        this.operator.failedCommands.push(`Deleting ${key.sessionId}: ${String(error)}`);
      });
    });
  }

  evidence(): Evidence {
    const { members } = this.fleet;
    return {
      receipts: this.load.receipts,
      entries: this.journals.read(),
      conversations: this.#conversations,
      killed: new Set(members.filter(({ endedBy }) => endedBy === 'SIGKILL').map(({ name }) => name)),
      crashed: members.filter(({ crashed }) => crashed).map(({ name }) => name),
      promotions: this.releases.promotions,
      wipedPeriods: this.wipedPeriods,
      stalls: this.stalls,
      failedCommands: this.operator.failedCommands,
    };
  }

  async stop(): Promise<void> {
    this.load.close();
    await this.fleet.stop();
    await this.cluster.stop();
  }

  async #read(sessions: Sessions, key: SessionKey): Promise<void> {
    if (this.#conversations.has(key.sessionId)) return;
    const stored = await sessions.get(key).catch(String);
    if (stored) this.#conversations.set(key.sessionId, stored);
  }

  async #eachConversation(receipts: readonly Receipt[], visit: (sessions: Sessions, key: SessionKey) => Promise<void>) {
    const bus = await connectBus({ servers: this.cluster.urls });
    const sessionIds = byConversation(receipts).keys();
    const visitAll = async () => {
      for (const sessionId of sessionIds) await visit(bus.sessions, { agent: 'clerk', sessionId });
    };
    await Promise.all(Array.from({ length: READERS }, visitAll));
    await bus.close();
  }
}
