import { crc32 } from 'node:zlib';
import type { Presence } from 'hookbus/proto/bus';
import { askWho } from '../catalog/roll-call.js';
import type { Inbox } from '../wire/inbox.js';
import type { ServiceManifest } from '../wire/manifest.js';
import { isToken, type Subjects } from '../wire/subjects.js';

/** While a service is in use its replicas are counted this often, and one that spoke this recently is taken to be well. */
export const FRESH_MS = 500;
/** A replica is passed over once it has this much more than its share of this agent's calls. */
const OVERLOAD = { factor: 1.25, calls: 2 };

/** A replica that has answered a roll call. */
export interface Member {
  readonly id: string;
  readonly release: string;
  readonly manifestDigest: string;
  readonly caches: boolean;
  readonly concurrency: number;
  readonly seed: number;
  /** Its clock, less ours, if it has told. */
  clockOffsetMs: number | undefined;
  heardAt: number;
  /** This agent's calls that it has in hand. */
  calls: number;
}

/**
 * The replicas of one service, as far as this agent knows. Every agent ranks them in the same order for a conversation,
 * which therefore returns to the one that holds its messages. It is only a hint: the queue group reaches any replica.
 */
export class Roster {
  readonly #members = new Map<string, Member>();
  #askedAt = -Infinity;
  #stopListening: (() => void) | undefined;

  constructor(
    private readonly inbox: Inbox,
    private readonly subjects: Subjects,
  ) {}

  /** Calls the roll, unless that was just done. Nobody waits for the answers. Returns whether it did. */
  refresh(): boolean {
    const now = performance.now();
    if (now - this.#askedAt < FRESH_MS) return false;
    for (const { id, heardAt } of this.#members.values()) if (heardAt < this.#askedAt) this.strike(id);
    this.#askedAt = now;
    this.#stopListening?.();
    this.#stopListening = askWho(this.inbox, this.subjects, (presence) => presence && this.#note(presence, now));
    return true;
  }

  get(id: string): Member | undefined {
    return this.#members.get(id);
  }

  /** Takes out a replica that is full, gone or silent, until it answers a roll call again. */
  strike(id: string): void {
    this.#members.delete(id);
  }

  /** The session's highest-ranking replica that is not overloaded. When one comes or goes, only its share moves. */
  choose({ release, digest }: ServiceManifest, session: string): Member | undefined {
    const members = [...this.#members.values()].filter(
      (member) => member.release === release && member.manifestDigest === digest,
    );
    if (members.length < 2) return members[0];
    const share = members.reduce((total, { calls }) => total + calls, 0) / members.length;
    const withRoom = members.filter(({ calls, concurrency }) => calls < concurrency);
    const limit = share * OVERLOAD.factor + OVERLOAD.calls;
    const candidates = withRoom.length > 0 ? withRoom : members;
    const fitting = candidates.filter(({ calls }) => calls <= limit);
    const key = crc32(session);
    return (fitting.length > 0 ? fitting : candidates).reduce((best, member) =>
      mix(key ^ member.seed) > mix(key ^ best.seed) ? member : best,
    );
  }

  #note({ replica: id, release, manifestDigest, caches, concurrency, clockMs, draining }: Presence, askedAt: number) {
    if (draining || !isToken(id)) return this.strike(id);
    const known = this.#members.get(id);
    // The offset is measured from the request, so that a deadline errs on the late side.
    const latest = { clockOffsetMs: clockMs === undefined ? undefined : clockMs - askedAt, heardAt: performance.now() };
    if (known) return void Object.assign(known, latest);
    const settings = { release, manifestDigest, caches, concurrency: concurrency || Infinity };
    this.#members.set(id, { id, ...settings, seed: crc32(id), calls: 0, ...latest });
  }
}

/** MurmurHash3's last step. A checksum alone is linear, and would rank replicas unevenly. */
function mix(bits: number): number {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85_eb_ca_6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2_b2_ae_35);
  return (twice ^ (twice >>> 16)) >>> 0;
}
