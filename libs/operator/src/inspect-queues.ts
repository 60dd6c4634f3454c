import { JetStreamApiCodes, type JetStreamManager, type StoredMsg } from '@nats-io/jetstream';
import { SetupError } from 'hookbus';
import type { Connection } from 'hookbus/internal/bus/connection';
import { FAILURE_HEADER, queueApi, StoredQueue } from 'hookbus/internal/bus/queues';
import { hasApiCode, isStoreFull, RULES } from 'hookbus/internal/bus/store';
import { tryDecode } from 'hookbus/internal/bus/wire';
import { Observation } from 'hookbus/proto/bus';

/** An operator's view of the observers' queues. It shows no content. */

/** Well within a queue's duplicate window, so that a write that is slow still counts as a repeat of another's. */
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
export async function listQueues(connection: Connection, services: readonly string[]): Promise<QueueStatus[]> {
  const statuses: QueueStatus[] = [];
  for await (const queue of storedQueues(connection, services)) {
    const { state, config } = await queue.stream.info(queue.events);
    statuses.push({
      service: queue.service,
      observer: queue.observer,
      waiting: state.subjects?.[queue.events] ?? 0,
      bytes: state.bytes,
      maxBytes: config.max_bytes > 0 ? config.max_bytes : RULES.queue.defaultLimit,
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

/**
 * Moves what was set aside to the end of the queue, and says how many events that was. Of several callers at once,
 * only one moves and counts each event.
 */
export async function requeue(queue: StoredQueue): Promise<number> {
  let moved = 0;
  for await (const { data, seq, timestamp } of asideMessages(queue)) {
    // Not the event's own id: one that is set aside again must not be taken for a repeat, and so be lost.
    const id = `aside-${seq}-${timestamp}`;
    try {
      await queue.stream.publish({ subject: queue.events, data, id }, AbortSignal.timeout(REQUEUE_PATIENCE_MS));
    } catch (cause) {
      if (!isStoreFull(cause)) throw cause;
      const advice = 'The rest stay set aside. Let its worker catch up, and try again.';
      throw new SetupError(`The queue of ${queue.service}/${queue.observer} is full after ${moved} events. ${advice}`);
    }
    if (await removeAside(queue, seq)) moved++;
  }
  return moved;
}

/** Resolves with false if somebody else may have removed it first. */
async function removeAside({ asideStream }: StoredQueue, seq: number): Promise<boolean> {
  try {
    return await (await asideStream.api()).streams.deleteMessage(asideStream.name, seq, false);
  } catch {
    // This waits out an election, and fails only if the event is still there.
    await asideStream.delete(seq);
    return false;
  }
}

/** Deletes a queue and what was set aside from it. One that isn't there counts as deleted. */
export async function deleteQueue({ stream, asideStream }: StoredQueue): Promise<void> {
  const { streams } = await stream.api();
  for (const { name } of [stream, asideStream]) {
    await streams.delete(name).catch((error: unknown) => {
      if (!hasApiCode(error, JetStreamApiCodes.StreamNotFound)) throw error;
    });
  }
}

/** The queues in this account, and in those of the teams that own any of the services. */
async function* storedQueues(connection: Connection, services: readonly string[]): AsyncGenerator<StoredQueue> {
  const inTeams = new Map<string, JetStreamManager>();
  for (const service of services) {
    const api = await queueApi(connection, service);
    if (api !== connection.manager) inTeams.set(service, api);
  }
  for (const api of [connection.manager, ...inTeams.values()]) {
    for await (const name of api.streams.names()) {
      const queue = StoredQueue.ofStream(connection, name);
      // A team may give its streams any name, so only those of its own services count.
      if (queue && api === (inTeams.get(queue.service) ?? connection.manager)) yield queue;
    }
  }
}

async function* asideMessages(queue: StoredQueue): AsyncGenerator<StoredMsg> {
  const state = await asideState(queue);
  if (!state?.messages) return;
  const { streams } = await queue.asideStream.api();
  for (let seq = state.first_seq; seq <= state.last_seq; seq++) {
    const message = await streams.getMessage(queue.asideStream.name, { seq });
    if (message) yield message;
  }
}

async function asideState({ asideStream }: StoredQueue) {
  try {
    return (await asideStream.info()).state;
  } catch (error) {
    if (hasApiCode(error, JetStreamApiCodes.StreamNotFound)) return undefined;
    throw error;
  }
}
