import { nanos } from '@nats-io/transport-node';
import type { Connection } from '../connection.js';
import { type Destination, isConflict, publish } from '../store/publish.js';
import { settleWithin } from '../waiting.js';
import { SessionError } from './session-error.js';

/** NATS expires a claim by its own clock, so replicas need not agree on the time. */
const LAPSE_MS = 12_000;
const RENEW_MS = 2000;
const RELEASE_PATIENCE_MS = 3000;

const HELD = Uint8Array.of(1);
const FREE = new Uint8Array();

export function claimsOf(connection: Connection): Destination {
  const stream = `hookbus+${connection.namespace}+claims`;
  const subjects = [`hookbus.${connection.namespace}.claims.>`];
  const config = {
    name: stream,
    subjects,
    max_msgs_per_subject: 1,
    max_age: nanos(LAPSE_MS),
    duplicate_window: nanos(LAPSE_MS),
  };
  return { connection, stream, ensure: async () => void (await connection.ensureStream(config)) };
}

/** The sole right to write one conversation. It lapses unless its holder keeps renewing it. */
export class Claim {
  readonly #timer = setInterval(() => this.#write(HELD, LAPSE_MS), RENEW_MS).unref();
  #writing: Promise<void> = Promise.resolve();
  #lost = false;

  static async take(claims: Destination, key: string, signal: AbortSignal): Promise<Claim> {
    const subject = `hookbus.${claims.connection.namespace}.claims.${key}`;
    const askedAt = performance.now();
    const attempt = (after: number) =>
      publish(claims, { subject, data: HELD, after }, signal).catch((error: unknown) => {
        if (!isConflict(error)) throw error;
      });

    // A free conversation has no mark or a FREE one, which may expire between these steps.
    let sequence = await attempt(0);
    if (!sequence) {
      const last = await claims.connection.manager.streams.getMessage(claims.stream, { last_by_subj: subject });
      if (!last?.data.length) sequence = (last && (await attempt(last.seq))) || (await attempt(0));
    }
    if (!sequence) {
      const message = `This conversation is in the middle of an invocation. Wait for it to end, or ${LAPSE_MS / 1000} s if its agent died.`;
      throw new SessionError('busy', message);
    }
    return new Claim(claims, subject, sequence, askedAt);
  }

  private constructor(
    private readonly claims: Destination,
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
    this.#write(FREE, RELEASE_PATIENCE_MS);
    await settleWithin(RELEASE_PATIENCE_MS, this.#writing);
  }

  #write(data: Uint8Array, patienceMs: number): void {
    this.#writing = this.#writing.then(async () => {
      if (!this.held) return clearInterval(this.#timer);
      const askedAt = performance.now();
      try {
        const mark = { subject: this.subject, data, after: this.sequence };
        this.sequence = await publish(this.claims, mark, AbortSignal.timeout(patienceMs));
        this.renewedAt = askedAt;
        this.#lost = data === FREE;
      } catch {
        this.#lost = true;
      }
    });
  }
}
