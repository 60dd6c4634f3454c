import type { Connection } from 'hookbus/internal/bus/connection';
import type { ConversationIdentity } from 'hookbus/internal/contract';
import { countValues, sizeOf } from 'hookbus/internal/values';
import { LRUCache } from 'lru-cache';
import type { Claim } from './claim.js';
import type { Snapshot } from './working-history.js';

export interface CacheLimits {
  /** With 0, nothing is kept. */
  readonly maxBytes?: number | undefined;
  /** How long a conversation stays after its latest turn here. */
  readonly maxAgeMs?: number | undefined;
}

const MAX_BYTES = 64 * 2 ** 20;
const MAX_AGE_MS = 10 * 60_000;
/** About what the heap spends beside the text: on each value, on each message's digest and sizes, and on an entry. */
const OVERHEAD_BYTES = { value: 48, message: 400, entry: 1500 };

/** A conversation as this process last left it. */
export interface Cached {
  readonly snapshot: Snapshot;
  readonly identity: ConversationIdentity;
  readonly owner: string | undefined;
  /** The claim under which it was left, which knows what the next one is likely to find. */
  readonly claim: Claim;
}

/**
 * Recent working histories, by the tokens of their subject. An entry is used only after the store's last record has
 * confirmed it, so one that is stale costs time and changes no result.
 */
export class HistoryCache {
  readonly #entries: LRUCache<string, Cached> | undefined;
  readonly #deletions: string;

  constructor(
    private readonly connection: Connection,
    { maxBytes = MAX_BYTES, maxAgeMs = MAX_AGE_MS }: CacheLimits = {},
  ) {
    this.#deletions = `hookbus.${connection.namespace}.deleted`;
    if (maxBytes === 0) return;
    const entries = new LRUCache<string, Cached>({
      maxSize: maxBytes,
      sizeCalculation: ({ snapshot }) => weighSnapshot(snapshot),
      ttl: maxAgeMs,
      ttlAutopurge: true,
    });
    this.#entries = entries;
    connection.subscribe(this.#deletions, (message) => entries.delete(message.string()));
    // Whatever was deleted while this process was away went unheard.
    connection.on('reconnect', () => entries.clear());
    void connection.nats.closed().then(() => entries.clear());
  }

  get(tokens: string): Cached | undefined {
    return this.#entries?.get(tokens);
  }

  set(tokens: string, cached: Cached): void {
    this.#entries?.set(tokens, cached);
  }

  /** Takes a conversation out of the memory of every process. */
  forgetEverywhere(tokens: string): void {
    this.#entries?.delete(tokens);
    this.connection.publish(this.#deletions, Buffer.from(tokens));
  }
}

function weighSnapshot({ history, pending, state }: Snapshot): number {
  let bytes = OVERHEAD_BYTES.entry + weigh(pending) + weigh(state?.value);
  for (const stored of history) bytes += stored.weight ??= OVERHEAD_BYTES.message + weigh(stored.message);
  return bytes;
}

function weigh(value: unknown): number {
  return sizeOf(value) + OVERHEAD_BYTES.value * countValues(value, Infinity);
}
