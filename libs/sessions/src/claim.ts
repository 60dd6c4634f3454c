import { DiscardPolicy } from '@nats-io/jetstream';
import { headers, type MsgHdrs, nanos } from '@nats-io/transport-node';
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
/** On a FREE mark: the id of the conversation's last record, from a holder that has no write on its way. */
const ENDED_AT = 'Hookbus-Ended-At';

/** What a free conversation has in the stream of claims. */
interface FreeMark {
  readonly sequence: number;
  readonly endedAt?: string | undefined;
}

/** A mark expires as a claim does. */
const NO_MARK: FreeMark = { sequence: 0 };

interface Attempt<Read> {
  /** This process's last claim on the conversation. A right guess from it saves a round trip, and a wrong one costs one. */
  readonly earlier?: Claim | undefined;
  /** Sent together with the claim, which succeeds only if nobody has held the conversation since before this began. */
  readonly read: () => Promise<Read>;
}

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
  #left: FreeMark | undefined;
  /** Whether the mark that it replaced was another process's. */
  #followsRival = false;

  /** Resolves with the claim and with what `read` found. If that fails, the claim is given back. */
  static async take<Read>(
    claims: Stream,
    key: string,
    { earlier, read }: Attempt<Read>,
    signal: AbortSignal,
  ): Promise<{ claim: Claim; found: Read }> {
    const subject = subjectOf(claims, key);
    const attempt = async (mark: FreeMark) => {
      const askedAt = performance.now();
      const writing = claims.publish({ subject, data: HELD, after: mark.sequence }, signal);
      const reading = read();
      reading.catch(() => {});
      const sequence = await writing.catch((error: unknown) => {
        if (!isConflict(error)) throw error;
      });
      if (!sequence) return undefined;
      const claim = new Claim(claims, subject, mark, sequence, askedAt);
      claim.#followsRival = mark !== NO_MARK && mark.sequence !== earlier?.sequence;
      return { claim, found: await claim.releaseIfFails(reading) };
    };

    const guess = earlier ? earlier.#nextGuess : NO_MARK;
    const guessed = guess && (await attempt(guess));
    if (guessed) return guessed;
    const last = await claims.last(subject);
    if (last?.data.length) throw busy();
    // A free conversation has no mark or a FREE one, which may expire between these steps.
    const taken =
      (last && (await attempt({ sequence: last.seq, endedAt: last.header.get(ENDED_AT) }))) ?? (await attempt(NO_MARK));
    if (!taken) throw busy();
    return taken;
  }

  /** Only looks, for when the store is too full to take a claim. */
  static async checkFree(claims: Stream, key: string): Promise<void> {
    if ((await claims.last(subjectOf(claims, key)))?.data.length) throw busy();
  }

  private constructor(
    private readonly claims: Stream,
    private readonly subject: string,
    private readonly follows: FreeMark,
    private sequence: number,
    private renewedAt: number,
  ) {}

  get held(): boolean {
    return !this.#lost && performance.now() - this.renewedAt < LAPSE_MS;
  }

  /** What this process's next claim is likely to find. Where processes take turns, there is no telling. */
  get #nextGuess(): FreeMark | undefined {
    if (performance.now() - this.renewedAt >= LAPSE_MS) return NO_MARK;
    return this.#followsRival ? undefined : this.#left;
  }

  /** Whether the holder before this one ended at this record, with no write on its way. */
  followsCleanEndAt(recordId: string): boolean {
    return recordId !== '' && recordId === this.follows.endedAt;
  }

  async releaseIfFails<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      await this.release();
      throw error;
    }
  }

  /** Give `endedAt` only if no write is on its way. Never rejects: a claim that can't be given back lapses. */
  async release(endedAt?: string): Promise<void> {
    clearInterval(this.#timer);
    // If it gave up during an election, the conversation's next invocation would be refused as busy.
    const patienceMs = Math.max(RELEASE_PATIENCE_MS, electionMs(this.claims.connection));
    this.#write(FREE, patienceMs, endedAt);
    await settleWithin(patienceMs, this.#writing);
  }

  #write(data: Uint8Array, patienceMs: number, endedAt?: string): void {
    this.#writing = this.#writing.then(async () => {
      if (!this.held) return clearInterval(this.#timer);
      const askedAt = performance.now();
      try {
        const mark = { subject: this.subject, data, after: this.sequence, headers: headersFor(endedAt) };
        this.sequence = await this.claims.publish(mark, AbortSignal.timeout(patienceMs));
        this.renewedAt = askedAt;
        this.#lost = data === FREE;
        if (data === FREE) this.#left = { sequence: this.sequence, endedAt };
      } catch (error) {
        this.#lost = true;
        // A full store has no room for the mark, but can still lose the claim itself.
        if (data === FREE && isStoreFull(error)) await this.claims.delete(this.sequence).catch(() => {});
      }
    });
  }
}

function headersFor(endedAt: string | undefined): MsgHdrs | undefined {
  if (!endedAt) return undefined;
  const notes = headers();
  notes.set(ENDED_AT, endedAt);
  return notes;
}

function subjectOf({ connection }: Stream, key: string): string {
  return `hookbus.${connection.namespace}.claims.${key}`;
}

function busy(): SessionError {
  const message = `This conversation is in the middle of an invocation. Wait for it to end, or ${LAPSE_MS / 1000} s if its agent died.`;
  return new SessionError('busy', message);
}
