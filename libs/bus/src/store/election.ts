import { setTimeout as delay } from 'node:timers/promises';
import { errors } from '@nats-io/transport-node';
import type { Connection } from '../connection.js';
import { Codes, hasApiCode } from './refusals.js';

/** A vote comes after up to 9 s, and may have to be held again. A request sent just before then has yet to time out. */
const ELECTION_MS = 20_000;
/** A single server that syncs every write to a busy disk can be silent for a while too. */
const SLOW_SERVER_MS = 8000;
const RETRY_DELAY_MS = 100;

/** How long the store may be silent although nothing is wrong but the loss of one node. */
export function electionMs({ isClustered }: Connection): number {
  return isClustered ? ELECTION_MS : 0;
}

/** Repeats a request that is safe to repeat, for as long as an election or a slow disk could be why nobody answers it. */
export async function throughElection<T>(connection: Connection, request: () => Promise<T>): Promise<T> {
  const started = performance.now();
  for (;;) {
    try {
      return await request();
    } catch (error) {
      const isSlow = error instanceof errors.TimeoutError && connection.connected && !connection.denial;
      const patienceMs = Math.max(electionMs(connection), isSlow ? SLOW_SERVER_MS : 0);
      if (!isUnanswered(error) || connection.closed || performance.now() - started >= patienceMs) throw error;
      await delay(RETRY_DELAY_MS);
    }
  }
}

/** A server that has just started counts as offline until the others have heard from it. */
function lacksPeer(error: unknown): boolean {
  return hasApiCode(error, Codes.NoSuitablePeers) && error.message.includes('peer offline');
}

function isUnanswered(error: unknown): boolean {
  // The JetStream client wraps "no responders" in an error of its own, and we wrap a refusal to create a stream.
  const isLost = (cause: unknown) => cause instanceof errors.TimeoutError || cause instanceof errors.RequestError;
  return (
    hasApiCode(error, Codes.NoLeader) ||
    isLost(error) ||
    (error instanceof Error && (isLost(error.cause) || lacksPeer(error.cause)))
  );
}
