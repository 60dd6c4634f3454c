import { createHash } from 'node:crypto';
import type { InvocationContext } from 'hookbus';
import type { KeyValue } from 'hookbus/bus';
import { Turns } from '../turns.js';
import { amountSchema, type LimitOptions } from './options.js';
import { currentTally, MEMORY_MS, stillNeeded, type Tally } from './tally.js';
import { endOfWindow, longestWindowMs } from './window.js';

interface MeteredEvent {
  readonly id: string;
  readonly context: InvocationContext;
  readonly shadow: boolean;
  readonly signal: AbortSignal;
}

/** 96 bits: short, as a record lists many. */
const EVENT_DIGEST_LENGTH = 16;

/** Counts what each caller uses, in a NATS bucket that all replicas of a service share. */
export class Meter {
  /** Charges of one process would otherwise spend their time defeating each other's compare-and-set. */
  readonly #turns = new Turns();
  #store: Promise<KeyValue> | undefined;
  #closed = false;

  constructor(
    private readonly service: string,
    private readonly options: LimitOptions,
  ) {}

  /** The reason to refuse a caller who can't be counted. */
  whyUnknown({ context }: MeteredEvent): string | undefined {
    const { by } = this.options;
    const caller = context.attributes[by];
    if (typeof caller === 'number' || (typeof caller === 'string' && caller !== '')) return undefined;
    return `The request has no "${by}" attribute to count it under. Pass one, as text or a number.`;
  }

  /** Throws if the user's function gives no limit, which must not pass for an unlimited one. */
  async limitFor({ context }: MeteredEvent): Promise<number> {
    const { by, limit, limits } = this.options;
    const caller = String(context.attributes[by]);
    if (Object.hasOwn(limits, caller)) return limits[caller] as number;
    if (typeof limit === 'number') return limit;
    const found = amountSchema.safeParse(await limit(caller, context));
    if (found.success) return found.data;
    throw new Error(
      `The function in limit gave no limit for this "${by}". Make it return a whole number, or Infinity.`,
    );
  }

  async read(event: MeteredEvent): Promise<Tally> {
    const store = await this.#connect();
    return currentTally(await store.get(this.#keyOf(event)), this.options.per, Date.now());
  }

  /** Adds `amount` once for this event. If that would pass `ceiling`, it adds nothing and returns the tally. */
  async charge(event: MeteredEvent, amount: number, ceiling = Infinity): Promise<Tally | undefined> {
    const store = await this.#connect();
    const key = this.#keyOf(event);
    const charge = digest(event.id).slice(0, EVENT_DIGEST_LENGTH);
    let full: Tally | undefined;
    const add = (stored: string | undefined) => {
      const now = Date.now();
      const tally = currentTally(stored, this.options.per, now);
      const place = tally.charged.findIndex(([earlier]) => earlier === charge);
      // A limit of the same name may have counted the event under a higher ceiling, so it is judged as things stood then.
      const usedBefore = place < 0 ? tally.used : tally.used - amount * (tally.charged.length - place);
      full = usedBefore + amount > ceiling ? tally : undefined;
      if (full || place >= 0) return undefined;
      const charged = [...stillNeeded(tally.charged, now, this.options.timeoutMs), [charge, now]];
      return JSON.stringify({ ...tally, used: tally.used + amount, charged });
    };
    await this.#turns.take(key, () => store.update(key, add, event.signal));
    return full;
  }

  renewalOf({ windowStart }: Tally): string {
    return new Date(endOfWindow(this.options.per, windowStart)).toISOString();
  }

  async close(): Promise<void> {
    this.#closed = true;
    const store = await this.#store?.catch(() => undefined);
    await store?.close();
  }

  /** A digest, as a key can't hold most text. A hook on trial counts apart from the live one. */
  #keyOf({ context, shadow }: MeteredEvent): string {
    const { by } = this.options;
    return digest([this.service, shadow, by, String(context.attributes[by])]);
  }

  #connect(): Promise<KeyValue> {
    if (this.#closed) throw new Error(`${this.service} is closed. Close it only after its agents and workers.`);
    const { nats, per } = this.options;
    const namespace = nats.namespace ?? (process.env.HOOKBUS_NAMESPACE || undefined);
    // Keys expire by bucket, so each length of window has its own.
    const options = { ...nats, namespace, bucket: `${this.service}_${per}`, ttlMs: longestWindowMs(per) + MEMORY_MS };
    this.#store ??= import('hookbus/bus')
      .then(({ connectKeyValue }) => connectKeyValue(options))
      .catch((error: unknown) => {
        this.#store = undefined;
        throw error;
      });
    return this.#store;
  }
}

/** Of JSON text, which keeps broken surrogate pairs apart where UTF-8 would not. */
function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('base64url');
}
