import { setTimeout as delay } from 'node:timers/promises';
import { JetStreamApiCodes } from '@nats-io/jetstream';
import type { Connection } from 'hookbus/internal/bus/connection';
import { StoredQueue } from 'hookbus/internal/bus/queues';
import { hasApiCode, type Stream, throughElection } from 'hookbus/internal/bus/store';
import { LOG_OBSERVER, LOG_SERVICE } from './stream.js';

const PATIENCE_MS = 3000;
const LOOK_INTERVAL_MS = 50;

/**
 * Gives the log a moment to store the runs that are in its queue now, and resolves with how many are left there or set
 * aside. Later runs don't hold it up, as the queue of a busy bus is never empty.
 */
export async function awaitBacklog(connection: Connection): Promise<number> {
  const { stream, asideStream, events } = new StoredQueue(connection, LOG_SERVICE, LOG_OBSERVER);
  const last = (await stateOf(stream))?.last_seq ?? 0;
  const isBehind = async () => last > 0 && ((await stream.next(events, 1))?.seq ?? Infinity) <= last;
  const deadline = performance.now() + PATIENCE_MS;
  while (performance.now() < deadline && (await isBehind())) await delay(LOOK_INTERVAL_MS);
  const waiting = (await isBehind()) ? (await stateOf(stream, events))?.subjects?.[events] : 0;
  return (waiting ?? 0) + ((await stateOf(asideStream))?.messages ?? 0);
}

async function stateOf(stream: Stream, subject?: string) {
  try {
    return (await throughElection(stream.connection, () => stream.info(subject))).state;
  } catch (error) {
    if (hasApiCode(error, JetStreamApiCodes.StreamNotFound)) return undefined;
    throw error;
  }
}
