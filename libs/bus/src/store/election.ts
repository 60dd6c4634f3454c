import { setTimeout as delay } from 'node:timers/promises';
import { errors } from '@nats-io/transport-node';
import { type Connection, hasApiCode } from '../connection.js';

/** A cluster notices a dead leader after up to 9 s, and a request that was sent just before then has yet to time out. */
const ELECTION_MS = 15_000;
const RETRY_DELAY_MS = 100;
const NO_LEADER = 10008;

/** How long the store may be silent although nothing is wrong but the loss of one node. */
export function electionMs({ server }: Connection): number {
  return server.cluster ? ELECTION_MS : 0;
}

/** Repeats a request that is safe to repeat, for as long as an election could be why nobody answers it. */
export async function throughElection<T>(connection: Connection, request: () => Promise<T>): Promise<T> {
  const deadline = performance.now() + electionMs(connection);
  for (;;) {
    try {
      return await request();
    } catch (error) {
      if (!isUnanswered(error) || connection.closed || performance.now() >= deadline) throw error;
      await delay(RETRY_DELAY_MS);
    }
  }
}

function isUnanswered(error: unknown): boolean {
  // The JetStream client wraps "no responders" in an error of its own.
  const isLost = (cause: unknown) => cause instanceof errors.TimeoutError || cause instanceof errors.RequestError;
  return hasApiCode(error, NO_LEADER) || isLost(error) || (error instanceof Error && isLost(error.cause));
}
