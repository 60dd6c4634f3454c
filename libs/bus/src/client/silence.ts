import { settleWithin } from 'hookbus/internal/async';
import { askWho } from '../catalog/roll-call.js';
import type { Connection } from '../connection.js';
import type { Inbox } from '../wire/inbox.js';
import type { ServiceManifest } from '../wire/manifest.js';
import type { Subjects } from '../wire/subjects.js';

const ASK_INTERVAL_MS = 200;
/** A replica that wakes answers all that it was asked, so only the latest requests need a listener. */
const REQUESTS_KEPT = 25;

interface Spell {
  readonly since: number;
  readonly releases: readonly string[];
  readonly ended: Promise<void>;
  readonly end: () => void;
}

/** A time in which a service's replicas are subscribed and none answers, as when they are frozen. It outlasts invocations. */
export class Silence {
  #spell: Spell | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly subjects: Subjects,
    private readonly inbox: Inbox,
  ) {}

  covers({ release }: ServiceManifest): boolean {
    return this.#spell?.releases.includes(release) ?? false;
  }

  /** Keeps asking the replicas until one of these releases answers, or none is subscribed any more. */
  begin(manifests: readonly ServiceManifest[], since: number): void {
    if (manifests.every((manifest) => this.covers(manifest))) return;
    this.end();
    const releases = manifests.map(({ release }) => release);
    const listening: (() => void)[] = [];
    const ask = () => {
      if (this.connection.closed) return this.end();
      const stopListening = askWho(this.inbox, this.subjects, (presence) => {
        if (!presence || releases.includes(presence.release)) this.end();
      });
      if (listening.push(stopListening) > REQUESTS_KEPT) listening.shift()?.();
    };
    const timer = setInterval(ask, ASK_INTERVAL_MS).unref();
    let resolve: () => void;
    const ended = new Promise<void>((settle) => {
      resolve = settle;
    });
    const end = () => {
      clearInterval(timer);
      for (const stopListening of listening) stopListening();
      resolve();
    };
    this.#spell = { since, releases, ended, end };
    ask();
  }

  end(): void {
    this.#spell?.end();
    this.#spell = undefined;
  }

  /** Waits until it ends, or has lasted this long in all. Resolves with whether it ended. */
  async endsWithin(totalMs: number): Promise<boolean> {
    const spell = this.#spell;
    if (!spell) return true;
    const leftMs = spell.since + totalMs - performance.now();
    if (leftMs > 0) await settleWithin(leftMs, spell.ended);
    return this.#spell !== spell;
  }
}
