import { assertFits, type HookCall, type HookSpec, InvalidValue, type Outcome } from 'hookbus/host';
import { Observation } from 'hookbus/proto/bus';
import { currentTrace } from 'hookbus/telemetry';
import { z } from 'zod';
import { isStoreFull } from '../store/stream.js';
import { contextSchema } from '../wire/context.js';
import type { StoredQueue } from './stored-queue.js';

const FORMAT = 1;

const bodySchema = z.object({ stepId: z.string(), context: contextSchema, fields: z.record(z.string(), z.unknown()) });

/** Stores an event for an observer, whose workers may well be down. It keeps trying until `signal` aborts. */
export async function queueObservation(
  queue: StoredQueue,
  { spec, call, signal }: { spec: HookSpec; call: HookCall; signal: AbortSignal },
): Promise<Outcome> {
  const { id: eventId, stepId, context, fields } = call;
  let body: Observation['body'];
  try {
    body = await queue.bodies.write({ stepId, context, fields }, signal);
    const data = Observation.encode({
      format: FORMAT,
      event: spec.event,
      eventId,
      trace: currentTrace(),
      body,
    }).finish();
    await queue.stream.publish({ subject: queue.events, data }, signal);
    return { changes: {} };
  } catch (cause) {
    // After any other error the event may be in the queue after all, and then it needs its pieces.
    if (!isStoreFull(cause)) throw cause;
    await queue.bodies.drop(body).catch(() => {});
    const detail = `has a full queue. Start its worker, or take it out with "hookbus remove ${spec.service}".`;
    return { failure: { code: 'overloaded', detail, cause } };
  }
}

/** Throws `InvalidValue` for an observation that no retry would make readable. */
export async function readObservation(queue: StoredQueue, { format, eventId, body }: Observation): Promise<HookCall> {
  if (format !== FORMAT) throw new InvalidValue(`it has format ${format}, which this hookbus can't read`);
  const stored = await queue.bodies.read(body);
  assertFits(bodySchema, stored);
  return { id: eventId, ...stored };
}
