import { remove } from 'hookbus/internal/async';
import { decodeReply, encodeRequest, type ReplyKind } from '../wire/envelopes.js';
import type { Inbox } from '../wire/inbox.js';

const PROBE_INTERVAL_MS = 150;
/** Counted, not timed, so that a stall of this process doesn't look like the replica's. */
const PROBES_TO_SILENCE = 5;

/** The way to one replica. */
export interface Route {
  readonly inbox: Inbox;
  readonly subject: string;
  readonly lease: string;
}

/**
 * `absent`: the replica had left before the request came. `gone`: it has left since. `lost`: it is there, but the
 * request or its reply went missing.
 */
export type Ending = 'absent' | 'gone' | 'lost' | 'abandoned';

export type Answer = ReplyKind | Ending | undefined;

/**
 * The requests that make up one call to one replica. While any is unanswered it probes the replica,
 * since NATS says nothing when a subscriber dies holding a request.
 */
export class Exchange {
  /** One timer probes for all, as most calls end long before theirs would fire. */
  static readonly #underWay = new Set<Exchange>();
  static #prober: NodeJS.Timeout | undefined;

  readonly #waiting: ((answer: Answer) => void)[] = [];
  readonly #startedAt = performance.now();
  #ending: Ending | undefined;
  #sent = 0;
  #probes: (() => void)[] = [];
  #silence: AbortController | undefined;

  constructor(
    private readonly route: Route,
    readonly call: number,
    /** Called when the replica stops answering probes. The signal aborts once that no longer matters. */
    private readonly onSilence: (spoke: AbortSignal) => void,
  ) {
    Exchange.#underWay.add(this);
    Exchange.#prober ??= setInterval(Exchange.#probeAll, PROBE_INTERVAL_MS).unref();
  }

  static #probeAll(this: void): void {
    const due = performance.now() - PROBE_INTERVAL_MS / 2;
    for (const exchange of Exchange.#underWay) if (exchange.#startedAt < due) exchange.#probe();
    if (Exchange.#underWay.size > 0) return;
    clearInterval(Exchange.#prober);
    Exchange.#prober = undefined;
  }

  /** Resolves with nothing if the reply can't be read. */
  send(request: Uint8Array): Promise<Answer> {
    if (this.#ending) return Promise.resolve(this.#ending);
    this.#sent++;
    return new Promise((resolve) => {
      const settle = (answer: Answer) => {
        stopListening();
        remove(this.#waiting, settle);
        resolve(answer);
      };
      const stopListening = this.route.inbox.send(this.route.subject, request, (data) => {
        if (!data) return this.end('absent');
        this.#heard();
        settle(decodeReply(data));
      });
      this.#waiting.push(settle);
    });
  }

  end(ending: Ending): void {
    this.#ending ??= ending;
    Exchange.#underWay.delete(this);
    this.#heard();
    while (this.#waiting[0]) this.#waiting[0](this.#ending);
  }

  #probe(): void {
    if (this.#waiting.length === 0) return;
    if (this.#probes.length === PROBES_TO_SILENCE && !this.#silence) {
      this.#silence = new AbortController();
      this.onSilence(this.#silence.signal);
    }
    const { inbox, subject, lease } = this.route;
    const sent = this.#sent;
    const probe = encodeRequest(lease, { $case: 'probe', value: { call: this.call } });
    this.#probes.push(
      inbox.send(subject, probe, (data) => {
        if (!data) return this.end('gone');
        this.#heard();
        // NATS keeps order, so a reply to anything that was sent before the probe would be here by now.
        const reply = decodeReply(data);
        if (reply?.$case === 'working' && !reply.value && sent === this.#sent) this.end('lost');
      }),
    );
  }

  #heard(): void {
    if (this.#probes.length === 0) return;
    for (const stopListening of this.#probes.splice(0)) stopListening();
    this.#silence?.abort();
    this.#silence = undefined;
  }
}
