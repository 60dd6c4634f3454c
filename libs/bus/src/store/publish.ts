import { setTimeout as delay } from 'node:timers/promises';
import { JetStreamApiCodes } from '@nats-io/jetstream';
import { type Connection, hasApiCode } from '../connection.js';
import { unguessableToken } from '../wire/subjects.js';

const ACK_TIMEOUT_MS = 1000;
const RETRY_DELAY_MS = 100;

export interface Destination {
  readonly connection: Connection;
  readonly stream: string;
  /** Creates the stream if it is missing. */
  ensure(): Promise<void>;
}

interface Publication {
  readonly subject: string;
  readonly data: Uint8Array;
  /** Store it only if this is still the subject's last sequence. */
  readonly after?: number;
}

/** Stores a message once, trying through restarts and elections until `signal` aborts. Resolves with its sequence. */
export async function publish(
  destination: Destination,
  { subject, data, after }: Publication,
  signal: AbortSignal,
): Promise<number> {
  const { connection } = destination;
  const options = {
    msgID: unguessableToken(),
    timeout: ACK_TIMEOUT_MS,
    ...(after !== undefined && { expect: { lastSubjectSequence: after } }),
  };
  for (;;) {
    try {
      return (await connection.js.publish(subject, data, options)).seq;
    } catch (error) {
      if (isStoreFull(error) || connection.closed) throw error;
      if (isConflict(error)) {
        // Some servers check the sequence before the id, so an earlier try that arrived looks like a rival.
        const last = await connection.manager.streams.getMessage(destination.stream, { last_by_subj: subject });
        if (last?.header.get('Nats-Msg-Id') === options.msgID) return last.seq;
        throw error;
      }
      await delay(RETRY_DELAY_MS, undefined, { signal }).catch(() => Promise.reject(error));
      // NATS may have come back without its store.
      await destination.ensure().catch(() => {});
    }
  }
}

/** Someone else wrote to the subject first. */
export function isConflict(error: unknown): boolean {
  return hasApiCode(error, JetStreamApiCodes.StreamWrongLastSequence);
}

/** A stream, an account or the server is at its limit. */
export function isStoreFull(error: unknown): boolean {
  const [accountLimit, serverLimit, streamLimit] = [10002, 10023, 10077];
  return hasApiCode(error, accountLimit, serverLimit, streamLimit);
}
