import { randomUUID } from 'node:crypto';
import { Refusal } from 'hookbus/internal/serving';
import { sizeOf } from 'hookbus/internal/values';
import { LRUCache } from 'lru-cache';
import type { SharedConversation } from './shared-conversation.js';

const MAX_BYTES = 128 * 2 ** 20;
const MAX_CONVERSATIONS = 10_000;
const KEPT_MS = 10 * 60_000;

/** Keeps recent conversations, so that a turn need not send its history again. Losing one loses nothing. */
export class Bookmarks {
  readonly #kept = new LRUCache<string, SharedConversation>({
    max: MAX_CONVERSATIONS,
    maxSize: MAX_BYTES,
    sizeCalculation: ({ own }) =>
      Math.ceil(sizeOf(own.history) + sizeOf(own.state ?? {}) + sizeOf(own.pending ?? {})) + 1,
    ttl: KEPT_MS,
    ttlAutopurge: true,
  });

  /** `holder` says whose conversation it is. Nobody else can take it. */
  keep(holder: string, conversation: SharedConversation): string {
    const bookmark = randomUUID();
    this.#kept.set(holder + bookmark, conversation);
    return bookmark;
  }

  /** Only once, as the invocation goes on to change it. */
  take(holder: string, bookmark: string): SharedConversation {
    const conversation = this.#kept.get(holder + bookmark);
    this.#kept.delete(holder + bookmark);
    if (conversation) return conversation;
    throw new Refusal(
      'not_found',
      'The bookmark is not known here. Begin again without it, and with the whole history.',
    );
  }

  clear(): void {
    this.#kept.clear();
  }
}
