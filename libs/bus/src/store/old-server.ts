/** All that a single nats-server from before 2.12 needs. Clusters and confinement are refused on one. */

import type { JetStreamManager, StoredMsg, StreamInfo } from '@nats-io/jetstream';
import type { Connection } from '../connection.js';
import { isOldServer } from '../server-version.js';

/** What these workarounds use of a `Stream`. */
interface Messages {
  readonly connection: Connection;
  info(): Promise<StreamInfo>;
  next(subject: string, from: number): Promise<StoredMsg | null>;
  messages(filter: string): AsyncIterable<StoredMsg>;
  delete(seq: number): Promise<unknown>;
}

/**
 * How much of a stream's `max_bytes` may be used. Up to 2.10.4 the server counts a new message too small,
 * so a nearly full stream can accept it and drop its oldest one, whatever its discard policy says.
 */
export function usableBytes(connection: Connection, maxBytes: number): number {
  return isOldServer(connection) ? (maxBytes * 15) / 16 : maxBytes;
}

/** What an account's streams reserve, which an old server leaves out of the account's figures. */
export async function sumReservations({ streams }: JetStreamManager): Promise<number> {
  let reserved = 0;
  for await (const { config } of streams.list())
    if (config.storage === 'file') reserved += Math.max(config.max_bytes, 0);
  return reserved;
}

/**
 * For when a subject seems empty. An old server loses track of a subject's last message once it has taken back a
 * later one, which is how it refuses a write to a full account. Until the next write it takes the subject for empty.
 */
export async function lastOverlooked(stream: Messages, subject: string): Promise<StoredMsg | null> {
  let found = isOldServer(stream.connection) ? await stream.next(subject, 1) : null;
  if (!found) return null;
  let end = (await stream.info()).state.last_seq;
  while (found.seq < end) {
    const middle = Math.ceil((found.seq + end) / 2);
    const later = await stream.next(subject, middle);
    if (later) found = later;
    else end = middle - 1;
  }
  return found;
}

/** An old server goes on counting what a filtered purge removed against its limits, and may even bring it back. */
export async function purgeOneByOne(stream: Messages, filter: string): Promise<void> {
  for await (const { seq } of stream.messages(filter)) await stream.delete(seq);
}

/** Before 2.10 a consumer has no metadata, which is where the catalog overflows to. */
export function hasMetadata({ server }: Connection): boolean {
  return !/^(1\.|2\.\d\.)/.test(server.version);
}
