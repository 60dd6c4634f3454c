import { LRUCache } from 'lru-cache';
import { MiB } from '../store-limits.js';
import { HeldValues } from '../wire/held-values.js';

export const MAX_IDLE_MS = 15 * 60_000;
const PURGE_INTERVAL_MS = 30_000;
/** A conversation that is too large to be sent to a cold replica must not pass on a warm one. */
const MAX_CONVERSATION_BYTES = 64 * MiB;

/**
 * What a replica keeps of conversations between their invocations, by the digest of their session. An open invocation
 * holds on to its own, so nothing that happens here can fail a call.
 */
export class ConversationCache {
  /** How many conversations have been dropped for lack of room. */
  evictions = 0;

  readonly #cache: LRUCache<string, HeldValues>;
  readonly #purger: NodeJS.Timeout;

  constructor(maxBytes: number) {
    const maxSize = Math.max(maxBytes, 1);
    this.#cache = new LRUCache({
      maxSize,
      maxEntrySize: Math.min(maxSize, MAX_CONVERSATION_BYTES),
      ttl: MAX_IDLE_MS,
      perf: performance,
      dispose: (_held, _session, reason) => {
        if (reason === 'evict') this.evictions++;
      },
    });
    this.#purger = setInterval(() => this.#cache.purgeStale(), PURGE_INTERVAL_MS).unref();
  }

  get bytes(): number {
    return this.#cache.calculatedSize;
  }

  /** A later conversation of the same session starts empty, and takes the earlier one's place. */
  take(session: string, conversation: string): HeldValues {
    const cached = this.#cache.get(session);
    const held = cached?.conversation === conversation ? cached : new HeldValues(conversation);
    this.#put(session, held);
    return held;
  }

  /** Counts what an invocation has added. What was dropped in the meantime stays dropped, as it may have been deleted. */
  giveBack(session: string, held: HeldValues): void {
    if (this.#cache.peek(session, { allowStale: true }) === held) this.#put(session, held);
  }

  forget(session: string): void {
    this.#cache.delete(session);
  }

  clear(): void {
    this.#cache.clear();
  }

  stop(): void {
    clearInterval(this.#purger);
    this.clear();
  }

  #put(session: string, held: HeldValues): void {
    // The cache doesn't measure a value again that it already has.
    this.#cache.delete(session);
    this.#cache.set(session, held, { size: held.bytes });
    // One that is too large by itself is never taken in.
    if (!this.#cache.has(session)) this.evictions++;
  }
}
