import type { Failure } from 'hookbus/internal/contract';
import { type Open, type Opened, Refusal } from 'hookbus/proto/bus';
import { decodeReply, encodeRequest } from '../wire/envelopes.js';
import { type ServiceManifest, serviceAt } from '../wire/manifest.js';
import { overloaded, unreadableReply } from '../wire/outcomes.js';
import { isToken } from '../wire/subjects.js';
import type { LinkSource } from './call-codec.js';
import { Lease } from './lease.js';
import { FRESH_MS } from './roster.js';
import type { Service } from './service.js';

/** A frozen replica keeps its share of the queue group, so an unanswered request is soon followed by others. */
const FIRST_HEDGE_MS = 100;
const MAX_HEDGE_MS = 500;
const HEDGE_WIDTH = 2;
/** The queue group picks at random, so a few more tries may reach a better replica. */
const MAX_REFUSALS = 8;
/** More than the rest of an open takes up. */
const OPEN_OVERHEAD_BYTES = 256;

export const NO_ANSWER: Failure = {
  code: 'timeout',
  detail: 'has no replica that answered in time. Check its workers.',
};

/** What an invocation brings to any replica. */
export interface Opening {
  readonly open: Pick<Open, 'contextJson' | 'disabled' | 'shadowed'>;
  /** The same for each turn of a conversation, in any agent process. */
  readonly session: string;
  readonly linkFor: LinkSource;
}

export interface Search extends Opening {
  /** The releases whose replicas will do, the best first. It is asked again each time, as a roll-out may go on. */
  readonly releases: () => readonly ServiceManifest[];
  readonly signal: AbortSignal;
  /** How long to keep asking while no replica is subscribed. */
  readonly patienceMs: number;
  /** How long to wait for replicas that are subscribed but silent. By default, until `signal` aborts. */
  readonly timeoutMs?: number;
}

/** A lease that costs no round trip, if the conversation's replica has just been heard from. */
export function assumeReplica(service: Service, manifest: ServiceManifest, opening: Opening): Lease | undefined {
  const member = service.roster.choose(manifest, opening.session);
  if (member?.clockOffsetMs === undefined || performance.now() - member.heardAt > FRESH_MS) return undefined;
  if (openBytes(opening) > service.connection.server.max_payload) return undefined;
  const { id: replica, clockOffsetMs, caches } = member;
  const { linkFor } = opening;
  const open = openFor(service, manifest, opening);
  return new Lease(service, { id: service.newLeaseId(), replica, manifest, clockOffsetMs, caches, linkFor, open });
}

/** Opens a lease on the conversation's replica, or else on whichever answers first. */
export function findReplica(service: Service, search: Search): Promise<Lease | Failure> {
  const { signal, patienceMs, timeoutMs = Infinity } = search;
  const bytes = openBytes(search);
  if (bytes > service.connection.server.max_payload) return Promise.resolve(contextTooLarge(bytes));

  const started = performance.now();
  const unanswered = new Map<string, () => void>();
  let releases = search.releases();
  let refusals = 0;
  /** The replica that was asked by name, while it has yet to answer. */
  let awaited: string | undefined;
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

    function ask(choice: number, byName = false): void {
      const manifest = releases[choice % releases.length] as ServiceManifest;
      const id = service.newLeaseId();
      const sentAt = performance.now();
      const replica = byName ? service.roster.choose(manifest, search.session)?.id : undefined;
      if (replica) awaited = replica;
      const stopListening = service.inbox.send(
        replica ? service.subjects.replica(replica) : service.subjects.release(manifest.release),
        encodeRequest(id, { $case: 'open', value: openFor(service, manifest, search) }),
        (data) => {
          stopListening();
          unanswered.delete(id);
          if (replica) awaited = undefined;
          const reply = data && decodeReply(data);
          if (reply?.$case === 'opened') {
            service.seen();
            return finish(toLease(service, { id, sentAt, manifest, linkFor: search.linkFor }, reply.value));
          }
          service.leases.delete(id);
          if (replica) service.roster.strike(replica);
          if (replica && (!data || reply?.$case === 'refusal')) ask(choice, true);
          else if (!data) onNobody(choice);
          else if (reply?.$case !== 'refusal') finish(unreadableReply('it is not an answer to an open'));
          else if (++refusals < MAX_REFUSALS) ask(choice + 1);
          else finish(reply.value === Refusal.REFUSAL_FULL ? overloaded() : noWorker(service));
        },
      );
      unanswered.set(id, stopListening);
    }

    function onNobody(choice: number): void {
      if ((choice + 1) % releases.length > 0) ask(choice + 1);
      // While a request is unanswered, the replica that has it may only be busy.
      else if (unanswered.size > 0 && releases.length > 1) return;
      else if (!service.missed() || performance.now() - started >= patienceMs) giveUp();
    }

    function hedge(): void {
      const hopeless = service.connection.closed || service.inbox.denied;
      if (hopeless) return giveUp();
      if (awaited) service.roster.strike(awaited);
      if (unanswered.size > 0) service.silence.begin(releases, started);
      if (performance.now() - started >= timeoutMs) return finish(NO_ANSWER);
      void service.refresh();
      releases = search.releases();
      for (let choice = 0; choice < HEDGE_WIDTH; choice++) ask(choice);
      if (unanswered.size > HEDGE_WIDTH) hedgeMs = Math.min(hedgeMs * 1.3, MAX_HEDGE_MS);
      timer = setTimeout(hedge, hedgeMs);
    }

    let timer = setTimeout(hedge, Math.min(hedgeMs, patienceMs));
    if (signal.aborted) return giveUp();
    signal.addEventListener('abort', giveUp);
    ask(0, true);
  });
}

function openFor({ agentId }: Service, { digest }: ServiceManifest, { open }: Opening): Open {
  const { contextJson, disabled, shadowed } = open;
  return { contextJson, disabled, shadowed, agent: agentId, manifestDigest: digest };
}

function openBytes({ open }: Opening): number {
  return Buffer.byteLength(open.contextJson) + OPEN_OVERHEAD_BYTES;
}

function toLease(
  service: Service,
  { id, sentAt, manifest, linkFor }: { id: string; sentAt: number; manifest: ServiceManifest; linkFor: LinkSource },
  { replica, manifest: otherManifest, clockMs, caches }: Opened,
): Lease | Failure {
  // The offset is measured from the request, so that a deadline errs on the late side.
  if (isToken(replica) && !otherManifest)
    return new Lease(service, { id, replica, manifest, clockOffsetMs: clockMs - sentAt, caches, linkFor });
  service.leases.delete(id);
  return unreadableReply(otherManifest ? 'it has other hooks than its release' : 'it names no replica');
}

function contextTooLarge(bytes: number): Failure {
  const detail = `can't be sent a context of ${bytes} bytes. Shorten the attributes, or raise NATS's max_payload.`;
  return { code: 'too_large', detail };
}

function noWorker({ address, connection, inbox, current }: Service): Failure {
  if (inbox.denied)
    return { code: 'unavailable', detail: `can't be reached. ${connection.denial}. Check the agent's permissions.` };
  if (connection.closed || !connection.connected) {
    return { code: 'unavailable', detail: `can't be reached: ${connection.explain(undefined)}.` };
  }
  const service = serviceAt(address);
  const advice = `Start one, go back to another release with "hookbus promote ${service} RELEASE", or take it out with "hookbus remove ${service}".`;
  const ofRelease = current ? ` of its current release ${current.release}` : '';
  return { code: 'unavailable', detail: `has no running worker${ofRelease}. ${advice}` };
}
