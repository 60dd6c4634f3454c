import type { HookCall, HookSpec, Outcome } from 'hookbus/internal/contract';
import { assertFits, InvalidValue } from 'hookbus/internal/values';
import { Observation } from 'hookbus/proto/bus';
import { currentTrace } from 'hookbus/telemetry';
import { z } from 'zod';
import { isStoreFull } from '../store/refusals.js';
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
  const trace = currentTrace();
  queue.keepCollecting();
  try {
    await queue.bodies.store({ stepId, context, fields }, signal, (body) => {
      const data = Observation.encode({ format: FORMAT, event: spec.event, eventId, trace, body }).finish();
      return queue.stream.publish({ subject: queue.events, data }, signal);
    });
    return { changes: {} };
  } catch (cause) {
    if (!isStoreFull(cause)) throw cause;
    const detail = `has a full queue. Start its worker, give JetStream more room, or take it out with "hookbus remove ${spec.service}".`;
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
