import { type Failure, InvalidValue } from 'hookbus/host';
import { type Opened, Refusal } from 'hookbus/proto/bus';
import { decodeReply, encodeRequest } from '../wire/envelopes.js';
import { type ServiceManifest, serviceAt } from '../wire/manifest.js';
import { overloaded, unreadableReply } from '../wire/outcomes.js';
import { isToken } from '../wire/subjects.js';
import { Lease } from './lease.js';
import type { Service } from './service.js';

/** A frozen replica keeps its share of the queue group, so an unanswered request is soon followed by others. */
const FIRST_HEDGE_MS = 100;
const MAX_HEDGE_MS = 500;
const HEDGE_WIDTH = 2;
/** The queue group picks at random, so a few more tries may reach a better replica. */
const MAX_REFUSALS = 8;
/** More than the rest of an open takes up. */
const OPEN_OVERHEAD_BYTES = 256;

const SILENT: Failure = { code: 'timeout', detail: 'has no replica that answered in time. Check its workers.' };

export interface Search {
  readonly contextJson: string;
  readonly known: ServiceManifest;
  readonly disabled: string[];
  /** Asks only the replicas that run the `known` manifest, and gives up at once if there are none. */
  readonly exact?: boolean;
  readonly signal: AbortSignal;
  /** How long to keep asking while no replica is subscribed. */
  readonly patienceMs: number;
  /** How long to wait for replicas that are subscribed but silent. By default, until `signal` aborts. */
  readonly timeoutMs?: number;
  /** Whether to take this replica, or to try for another while tries are left. */
  prefers?(lease: Lease): boolean;
}

/** Opens a lease on whichever replica answers first. */
export function findReplica(service: Service, search: Search): Promise<Lease | Failure> {
  const { signal, contextJson, known, disabled, exact, patienceMs, timeoutMs = Infinity } = search;
  const bytes = Buffer.byteLength(contextJson) + OPEN_OVERHEAD_BYTES;
  if (bytes > service.connection.server.max_payload) return Promise.resolve(contextTooLarge(bytes));

  const started = performance.now();
  const unanswered = new Map<string, () => void>();
  let refusals = 0;
  let hedgeMs = FIRST_HEDGE_MS;

  return new Promise((resolve) => {
    function finish(found: Lease | Failure): void {
      clearTimeout(timer);
      signal.removeEventListener('abort', giveUp);
      for (const [id, stopListening] of unanswered) {
        stopListening();
        service.leases.delete(id);
        // Any replica may have that request, or get to it later.
        service.connection.publish(service.subjects.all, encodeRequest(id, { $case: 'close', value: {} }));
      }
      resolve(found);
    }

    function giveUp(): void {
      finish(noWorker(service));
    }

    function ask(): void {
      const id = service.newLeaseId();
      const sentAt = performance.now();
      const open = { contextJson, agent: service.agentId, manifestDigest: known.digest, disabled };
      const stopListening = service.inbox.send(
        exact ? service.subjects.version(known.digest) : service.subjects.open,
        encodeRequest(id, { $case: 'open', value: open }),
        (data) => {
          stopListening();
          unanswered.delete(id);
          const reply = data && decodeReply(data);
          if (reply?.$case === 'opened') return consider(toLease(service, { id, sentAt, known }, reply.value));
          service.leases.delete(id);
          if (!data) {
            if (exact || !service.missed() || performance.now() - started >= patienceMs) giveUp();
          } else if (reply?.$case !== 'refusal') finish(unreadableReply('it is not an answer to an open'));
          else if (++refusals < MAX_REFUSALS) ask();
          else finish(reply.value === Refusal.REFUSAL_FULL ? overloaded() : noWorker(service));
        },
      );
      unanswered.set(id, stopListening);
    }

    function consider(found: Lease | Failure): void {
      service.seen();
      if (!(found instanceof Lease) || (search.prefers?.(found) ?? true) || ++refusals >= MAX_REFUSALS)
        return finish(found);
      found.close();
      ask();
    }

    function hedge(): void {
      const hopeless = service.connection.closed || service.inbox.denied;
      if (hopeless) return giveUp();
      if (performance.now() - started >= timeoutMs) return finish(SILENT);
      for (let count = 0; count < HEDGE_WIDTH; count++) ask();
      if (unanswered.size > HEDGE_WIDTH) hedgeMs = Math.min(hedgeMs * 1.3, MAX_HEDGE_MS);
      timer = setTimeout(hedge, hedgeMs);
    }

    let timer = setTimeout(hedge, Math.min(hedgeMs, patienceMs));
    if (signal.aborted) return giveUp();
    signal.addEventListener('abort', giveUp);
    ask();
  });
}

function toLease(
  service: Service,
  { id, sentAt, known }: { id: string; sentAt: number; known: ServiceManifest },
  { replica, manifest, clockMs }: Opened,
): Lease | Failure {
  try {
    if (!isToken(replica)) throw new InvalidValue('it names no replica');
    // Measured from the request, so that a deadline errs on the late side.
    const clockOffsetMs = clockMs - sentAt;
    return new Lease(service, {
      id,
      replica,
      clockOffsetMs,
      manifest: manifest ? service.readManifest(manifest) : known,
    });
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    service.leases.delete(id);
    return unreadableReply(error.message);
  }
}

function contextTooLarge(bytes: number): Failure {
  const detail = `can't be sent a context of ${bytes} bytes. Shorten the attributes, or raise NATS's max_payload.`;
  return { code: 'too_large', detail };
}

function noWorker({ address, connection, inbox }: Service): Failure {
  if (inbox.denied)
    return { code: 'unavailable', detail: `can't be reached. ${connection.denial}. Check the agent's permissions.` };
  if (connection.closed || !connection.connected) {
    return { code: 'unavailable', detail: `can't be reached: ${connection.explain(undefined)}.` };
  }
  return {
    code: 'unavailable',
    detail: `has no running worker. Start one, or take it out with "hookbus remove ${serviceAt(address)}".`,
  };
}
