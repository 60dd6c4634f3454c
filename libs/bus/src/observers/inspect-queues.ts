import { JetStreamApiCodes, type StoredMsg } from '@nats-io/jetstream';
import { SetupError } from 'hookbus';
import { Observation } from 'hookbus/proto/bus';
import { type Connection, hasApiCode } from '../connection.js';
import { isStoreFull } from '../store/stream.js';
import { tryDecode } from '../wire/envelopes.js';
import { FAILURE_HEADER, StoredQueue } from './stored-queue.js';

/** An operator's view of the observers' queues. It shows no content. */

const REQUEUE_PATIENCE_MS = 10_000;

export interface QueueStatus {
  readonly service: string;
  readonly observer: string;
  readonly waiting: number;
  readonly bytes: number;
  readonly maxBytes: number;
  readonly setAside: number;
}

export interface AsideEvent {
  readonly event: string | undefined;
  readonly id: string | undefined;
  /** How the observer last failed on it. */
  readonly failure: string;
  readonly setAsideAt: string;
}

/** Every queue, also those of observers that are no longer registered. */
export async function listQueues(connection: Connection): Promise<QueueStatus[]> {
  const statuses: QueueStatus[] = [];
  for await (const name of connection.manager.streams.names()) {
    const queue = StoredQueue.ofStream(connection, name);
    if (!queue) continue;
    const { state, config } = await connection.manager.streams.info(name, { subjects_filter: queue.events });
    statuses.push({
      service: queue.service,
      observer: queue.observer,
      waiting: state.subjects?.[queue.events] ?? 0,
      bytes: state.bytes,
      maxBytes: config.max_bytes,
      setAside: (await asideState(queue))?.messages ?? 0,
    });
  }
  return statuses;
}

export async function listAside(queue: StoredQueue): Promise<AsideEvent[]> {
  const events: AsideEvent[] = [];
  for await (const { data, header, timestamp } of asideMessages(queue)) {
    const observation = tryDecode(Observation, data);
    events.push({
      event: observation?.event,
      id: observation?.eventId,
      failure: header.get(FAILURE_HEADER),
      setAsideAt: timestamp,
    });
  }
  return events;
}

/** Moves what was set aside to the end of the queue, and says how many events that was. */
export async function requeue(queue: StoredQueue): Promise<number> {
  let moved = 0;
  for await (const { data, seq } of asideMessages(queue)) {
    try {
      await queue.stream.publish({ subject: queue.events, data }, AbortSignal.timeout(REQUEUE_PATIENCE_MS));
    } catch (cause) {
      if (!isStoreFull(cause)) throw cause;
      const advice = 'The rest stay set aside. Let its worker catch up, and try again.';
      throw new SetupError(`The queue of ${queue.service}/${queue.observer} is full after ${moved} events. ${advice}`);
    }
    await queue.asideStream.delete(seq);
    moved++;
  }
  return moved;
}

/** Deletes a queue and what was set aside from it. One that isn't there counts as deleted. */
export async function deleteQueue({ connection, stream, asideStream }: StoredQueue): Promise<void> {
  for (const { name } of [stream, asideStream]) {
    await connection.manager.streams.delete(name).catch((error: unknown) => {
      if (!hasApiCode(error, JetStreamApiCodes.StreamNotFound)) throw error;
    });
  }
}

async function* asideMessages(queue: StoredQueue): AsyncGenerator<StoredMsg> {
  const state = await asideState(queue);
  if (!state?.messages) return;
  for (let seq = state.first_seq; seq <= state.last_seq; seq++) {
    const message = await queue.connection.manager.streams.getMessage(queue.asideStream.name, { seq });
    if (message) yield message;
  }
}

async function asideState({ connection, asideStream }: StoredQueue) {
  try {
    return (await connection.manager.streams.info(asideStream.name)).state;
  } catch (error) {
    if (hasApiCode(error, JetStreamApiCodes.StreamNotFound)) return undefined;
    throw error;
  }
}
