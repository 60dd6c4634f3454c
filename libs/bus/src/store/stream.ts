import { setTimeout as delay } from 'node:timers/promises';
import {
  JetStreamApiCodes,
  type JetStreamManager,
  type MsgRequest,
  type StoredMsg,
  type StreamConfig,
  type StreamInfo,
} from '@nats-io/jetstream';
import type { MsgHdrs } from '@nats-io/transport-node';
import { type Connection, hasApiCode } from '../connection.js';
import { unguessableToken } from '../wire/subjects.js';
import { throughElection } from './election.js';
import { Headroom, NoHeadroom } from './headroom.js';

const ACK_TIMEOUT_MS = 1000;
const RETRY_DELAY_MS = 100;

interface Publication {
  readonly subject: string;
  readonly data: Uint8Array;
  readonly headers?: MsgHdrs;
  /** Store it only if this is still the subject's last sequence. */
  readonly after?: number;
}

/** A JetStream stream that is made when it is needed. */
export class Stream {
  readonly name: string;
  readonly #headroom: Headroom;

  constructor(
    readonly connection: Connection,
    private readonly config: Partial<StreamConfig> & { name: string },
    /** The API of the account that holds it. */
    readonly api: () => Promise<JetStreamManager> = async () => connection.manager,
  ) {
    this.name = config.name;
    this.#headroom = new Headroom(connection, () => this.info());
  }

  async ensure(): Promise<void> {
    await throughElection(this.connection, () => this.#ensureOnce());
  }

  async info(subjectsFilter?: string): Promise<StreamInfo> {
    return (await this.api()).streams.info(this.name, subjectsFilter ? { subjects_filter: subjectsFilter } : undefined);
  }

  last(subject: string): Promise<StoredMsg | null> {
    return this.#get({ last_by_subj: subject });
  }

  /** The first message that matches, at this sequence or later. */
  next(filter: string, from: number): Promise<StoredMsg | null> {
    const request = { seq: from, next_by_subj: filter };
    return this.#get(request);
  }

  /**
   * For when `last` found nothing. An old server loses track of a subject's last message once it has taken back a
   * later one, which is how it refuses a write to a full account. Until the next write it takes the subject for empty.
   */
  async lastOverlooked(subject: string): Promise<StoredMsg | null> {
    let found = this.connection.isOldServer ? await this.next(subject, 1) : null;
    if (!found) return null;
    let end = (await this.info()).state.last_seq;
    while (found.seq < end) {
      const middle = Math.ceil((found.seq + end) / 2);
      const later = await this.next(subject, middle);
      if (later) found = later;
      else end = middle - 1;
    }
    return found;
  }

  async delete(sequence: number): Promise<void> {
    await (await this.api()).streams.deleteMessage(this.name, sequence, false);
  }

  /** Resolves with the number of messages that it removed. */
  async purge(filter: string): Promise<number> {
    if (!this.connection.isOldServer) return (await (await this.api()).streams.purge(this.name, { filter })).purged;
    // An old server goes on counting what a filtered purge removed against its limits, until it restarts.
    let removed = 0;
    for (let found = await this.next(filter, 1); found; found = await this.next(filter, found.seq + 1)) {
      await this.delete(found.seq);
      removed++;
    }
    return removed;
  }

  /** Stores a message, trying through restarts and elections until `signal` aborts. Resolves with its sequence. */
  async publish({ subject, data, headers, after }: Publication, signal: AbortSignal): Promise<number> {
    const { connection } = this;
    // For each repeat that an old cluster drops, a node that restarts stores an earlier message again. Its sequences
    // then differ from the others', and an acknowledgement can remove the wrong event. A repeat does less harm.
    const mayRepeat = after === undefined && connection.isOldServer && connection.server.cluster;
    const options = {
      msgID: mayRepeat ? undefined : unguessableToken(),
      timeout: ACK_TIMEOUT_MS,
      headers,
      ...(after !== undefined && { expect: { lastSubjectSequence: after } }),
    };
    let sent = false;
    for (;;) {
      try {
        // An earlier try may have arrived, and then it must not be reported as refused.
        if (!sent) await this.#headroom.take(data.length);
        sent = true;
        return (await connection.js.publish(subject, data, options)).seq;
      } catch (error) {
        if (isStoreFull(error) || connection.closed) throw error;
        if (isConflict(error)) {
          // Some servers check the sequence before the id, so an earlier try that arrived looks like a rival.
          const last = await this.last(subject);
          if (last && last.header.get('Nats-Msg-Id') === options.msgID) return last.seq;
          throw error;
        }
        await delay(RETRY_DELAY_MS, undefined, { signal }).catch(() => Promise.reject(error));
        // NATS may have come back without its store.
        await this.#ensureOnce().catch(() => {});
      }
    }
  }

  async #ensureOnce(): Promise<void> {
    await this.connection.ensureStream(this.config, await this.api());
  }

  #get(request: MsgRequest): Promise<StoredMsg | null> {
    return throughElection(this.connection, async () => (await this.api()).streams.getMessage(this.name, request));
  }
}

/** Someone else wrote to the subject first. */
export function isConflict(error: unknown): boolean {
  return hasApiCode(error, JetStreamApiCodes.StreamWrongLastSequence);
}

/** A stream, an account or the server is at its limit. */
export function isStoreFull(error: unknown): boolean {
  const [accountLimit, serverLimit, streamLimit] = [10002, 10023, 10077];
  return error instanceof NoHeadroom || hasApiCode(error, accountLimit, serverLimit, streamLimit);
}
