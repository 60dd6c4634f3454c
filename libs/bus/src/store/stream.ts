import { setTimeout as delay } from 'node:timers/promises';
import type { JetStreamManager, MsgRequest, StoredMsg, StreamInfo } from '@nats-io/jetstream';
import type { MsgHdrs } from '@nats-io/transport-node';
import type { Connection } from '../connection.js';
import { isOldServer } from '../server-version.js';
import type { StreamKind } from '../store-limits.js';
import { unguessableToken } from '../wire/subjects.js';
import { addThirdCopy, type Config, createStream } from './create-stream.js';
import { throughElection } from './election.js';
import { Headroom } from './headroom.js';
import { purgeOneByOne } from './old-server.js';
import { Codes, hasApiCode, isConflict, isStoreFull } from './refusals.js';

const ACK_TIMEOUT_MS = 1000;
const RETRY_DELAY_MS = 100;
const RIVAL_DELAY_MS = 5;
const THIRD_COPY_INTERVAL_MS = 30_000;

interface Publication {
  readonly subject: string;
  readonly data: Uint8Array;
  readonly headers?: MsgHdrs;
  /** Store it only if this is still the subject's last sequence. */
  readonly after?: number;
  /** A small note that helps to empty the stream, and so may use the room that data must leave. */
  readonly isNote?: boolean;
  /** Within the stream's duplicate window, only the first message with this id is stored. */
  readonly id?: string;
}

/** A JetStream stream that is made when it is needed. */
export class Stream {
  readonly name: string;
  readonly headroom = new Headroom(this);
  #askedForThirdCopyAt = -Infinity;

  constructor(
    readonly connection: Connection,
    readonly kind: StreamKind,
    private readonly config: Config,
    /** The API of the account that holds it. */
    readonly api: () => Promise<JetStreamManager> = async () => connection.manager,
  ) {
    this.name = config.name;
  }

  async ensure(): Promise<void> {
    await throughElection(this.connection, () => this.ensureOnce());
  }

  /** Creates the stream unless it exists. One that exists keeps its settings, which an operator may have tuned. */
  async ensureOnce(): Promise<StreamInfo> {
    const api = await this.api();
    try {
      const info = await api.streams.info(this.name);
      if (info.config.num_replicas === 2) this.#askForThirdCopy(api, info);
      return info;
    } catch (error) {
      if (!hasApiCode(error, Codes.StreamNotFound)) throw error;
      return createStream(this.config, { connection: this.connection, api, kind: this.kind });
    }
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

  /** The messages that match, from this sequence on. */
  async *messages(filter: string, from = 1): AsyncGenerator<StoredMsg> {
    for (let found = await this.next(filter, from); found; found = await this.next(filter, found.seq + 1)) yield found;
  }

  /** With `erase`, the server overwrites the message in its file. One that is gone already counts as deleted. */
  async delete(sequence: number, { erase = false } = {}): Promise<void> {
    try {
      await throughElection(this.connection, async () =>
        (await this.api()).streams.deleteMessage(this.name, sequence, erase),
      );
    } catch (error) {
      const mayBeGone = hasApiCode(error, Codes.SequenceNotFound, Codes.DeleteFailed);
      if (!mayBeGone || (await this.#get({ seq: sequence }))) throw error;
    }
  }

  /** Frees the room of the messages that match. Their bytes may stay in the server's files. */
  async purge(filter: string): Promise<void> {
    if (isOldServer(this.connection)) await purgeOneByOne(this, filter);
    else await (await this.api()).streams.purge(this.name, { filter });
  }

  /** Overwrites the messages that match, oldest first. Resolves with whether there were any. */
  async erase(filter: string): Promise<boolean> {
    let found = false;
    for await (const { seq } of this.messages(filter)) {
      await this.delete(seq, { erase: true });
      found = true;
    }
    return found;
  }

  /** Stores a message, trying through restarts and elections until `signal` aborts. Resolves with its sequence. */
  async publish(
    { subject, data, headers, after, isNote = false, id }: Publication,
    signal: AbortSignal,
  ): Promise<number> {
    const { connection } = this;
    const options = {
      msgID: id ?? unguessableToken(),
      timeout: ACK_TIMEOUT_MS,
      headers,
      ...(after !== undefined && { expect: { lastSubjectSequence: after } }),
    };
    let admitted = isNote;
    let mayHaveArrived = false;
    for (;;) {
      try {
        if (!admitted) await this.headroom.take(data.length);
        admitted = true;
        return (await connection.js.publish(subject, data, options)).seq;
      } catch (error) {
        if (connection.closed) throw error;
        // The write in flight may be an earlier try of this one, or may yet fail, so the verdict is still to come.
        const isUndecided = hasApiCode(error, Codes.RivalInFlight);
        if (!isUndecided && (isConflict(error) || isStoreFull(error))) {
          // The server may check the sequence or its room before the id, and so refuse what it has already stored.
          const last = mayHaveArrived && after !== undefined ? await this.last(subject) : null;
          if (last?.header.get('Nats-Msg-Id') === options.msgID) return last.seq;
          throw error;
        }
        mayHaveArrived ||= admitted && !isUndecided;
        const pause = isUndecided ? RIVAL_DELAY_MS : RETRY_DELAY_MS;
        await delay(pause, undefined, { signal }).catch(() => {
          throw isUndecided ? new Error('another write to it did not finish', { cause: error }) : error;
        });
        // NATS may have come back without its store.
        if (!isUndecided) await this.ensureOnce().catch(() => {});
      }
    }
  }

  #askForThirdCopy(api: JetStreamManager, info: StreamInfo): void {
    if (performance.now() - this.#askedForThirdCopyAt < THIRD_COPY_INTERVAL_MS) return;
    this.#askedForThirdCopyAt = performance.now();
    addThirdCopy(api, info).catch(() => {});
  }

  #get(request: MsgRequest): Promise<StoredMsg | null> {
    return throughElection(this.connection, async () => (await this.api()).streams.getMessage(this.name, request));
  }
}
