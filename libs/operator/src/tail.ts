import type { Connection } from 'hookbus/internal/bus/connection';
import { type Detail, type LiveDecision, tailSubjects } from 'hookbus/internal/bus/wire';
import { decodeJson, InvalidValue } from 'hookbus/internal/values';
import { z } from 'zod';

/** Well within the time for which an agent goes on publishing after it was asked. */
const ASK_INTERVAL_MS = 1500;

const decisionSchema = z.looseObject({
  timestamp: z.number(),
  agent: z.string(),
  invocationId: z.string(),
  event: z.string(),
  service: z.string(),
  name: z.string(),
  outcome: z.string(),
  changed: z.array(z.string()),
  durationMs: z.number(),
  dropped: z.number(),
});

/** Returns a function that stops listening. */
export function listenToTail(
  connection: Connection,
  detail: Detail,
  onDecision: (decision: LiveDecision) => void,
): () => void {
  const { wanted, feed } = tailSubjects(connection, detail);
  const subscription = connection.subscribe(feed, (message) => {
    try {
      const decision = decodeJson(message.string());
      if (decisionSchema.safeParse(decision).success) onDecision(decision as LiveDecision);
    } catch (error) {
      if (!(error instanceof InvalidValue)) throw error;
    }
  });
  const ask = () => connection.publish(wanted, new Uint8Array());
  const timer = setInterval(ask, ASK_INTERVAL_MS).unref();
  ask();
  return () => {
    clearInterval(timer);
    subscription.unsubscribe();
  };
}
