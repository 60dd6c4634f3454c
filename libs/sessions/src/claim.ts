import { DiscardPolicy } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import { settleWithin } from 'hookbus/internal/async';
import type { Connection } from 'hookbus/internal/bus/connection';
import { electionMs, isConflict, isStoreFull, Stream } from 'hookbus/internal/bus/store';
import { SessionError } from './session-error.js';

/** NATS expires a claim by its own clock, so replicas need not agree on the time. */
const LAPSE_MS = 12_000;
const RENEW_MS = 2000;
const RELEASE_PATIENCE_MS = 3000;

const HELD = Uint8Array.of(1);
const FREE = new Uint8Array();

export function claimsOf(connection: Connection): Stream {
  return new Stream(connection, 'claims', {
    name: `hookbus+${connection.namespace}+claims`,
    subjects: [`hookbus.${connection.namespace}.claims.>`],
    max_msgs_per_subject: 1,
    // At a limit, the default would drop a claim that is held.
    discard: DiscardPolicy.New,
    max_age: nanos(LAPSE_MS),
    duplicate_window: nanos(LAPSE_MS),
  });
}

/** The sole right to write one conversation. It lapses unless its holder keeps renewing it. */
export class Claim {
  readonly #timer = setInterval(() => this.#write(HELD, LAPSE_MS), RENEW_MS).unref();
  #writing: Promise<void> = Promise.resolve();
  #lost = false;

  static async take(claims: Stream, key: string, signal: AbortSignal): Promise<Claim> {
    const subject = subjectOf(claims, key);
    const attempt = (after: number) =>
      claims.publish({ subject, data: HELD, after }, signal).catch((error: unknown) => {
        if (!isConflict(error)) throw error;
      });

    const last = await claims.last(subject);
    if (last?.data.length) throw busy();
    const askedAt = performance.now();
    // A free conversation has no mark or a FREE one, which may expire between these steps.
    const sequence = (last && (await attempt(last.seq))) || (await attempt(0));
    if (!sequence) throw busy();
    return new Claim(claims, subject, sequence, askedAt);
  }

  /** Only looks, for when the store is too full to take a claim. */
  static async checkFree(claims: Stream, key: string): Promise<void> {
    if ((await claims.last(subjectOf(claims, key)))?.data.length) throw busy();
  }

  private constructor(
    private readonly claims: Stream,
    private readonly subject: string,
    private sequence: number,
    private renewedAt: number,
  ) {}

  get held(): boolean {
    return !this.#lost && performance.now() - this.renewedAt < LAPSE_MS;
  }

  /** Never rejects: a claim that can't be given back lapses. */
  async release(): Promise<void> {
    clearInterval(this.#timer);
    // If it gave up during an election, the conversation's next invocation would be refused as busy.
    const patienceMs = Math.max(RELEASE_PATIENCE_MS, electionMs(this.claims.connection));
    this.#write(FREE, patienceMs);
    await settleWithin(patienceMs, this.#writing);
  }

  #write(data: Uint8Array, patienceMs: number): void {
    this.#writing = this.#writing.then(async () => {
      if (!this.held) return clearInterval(this.#timer);
      const askedAt = performance.now();
      try {
        const mark = { subject: this.subject, data, after: this.sequence };
        this.sequence = await this.claims.publish(mark, AbortSignal.timeout(patienceMs));
        this.renewedAt = askedAt;
        this.#lost = data === FREE;
      } catch (error) {
        this.#lost = true;
        // A full store has no room for the mark, but can still lose the claim itself.
        if (data === FREE && isStoreFull(error)) await this.claims.delete(this.sequence).catch(() => {});
      }
    });
  }
}

function subjectOf({ connection }: Stream, key: string): string {
  return `hookbus.${connection.namespace}.claims.${key}`;
}

function busy(): SessionError {
  const message = `This conversation is in the middle of an invocation. Wait for it to end, or ${LAPSE_MS / 1000} s if its agent died.`;
  return new SessionError('busy', message);
}
