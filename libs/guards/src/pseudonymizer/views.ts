import type { DeepReadonly } from 'hookbus';
import type { Fields } from 'hookbus/internal/values';
import { LRUCache } from 'lru-cache';
import { ModelView } from './model-view.js';
import { newStored, type Stored, storedSchema, Vault } from './vault.js';

const MAX_BYTES = 128 * 2 ** 20;
const MAX_IDLE_MS = 10 * 60_000;
/** A value takes up about this many times its stored length, with its token and its place in the index. */
const BYTES_PER_STORED_CHARACTER = 30;
const BYTES_PER_VIEW = 2000;

/** The views of the conversations that this process has served lately. Losing one costs time, and changes nothing. */
export class Views {
  readonly #byKey = new LRUCache<string, ModelView>({
    maxSize: MAX_BYTES,
    sizeCalculation: ({ size, vault }) =>
      BYTES_PER_VIEW + size + BYTES_PER_STORED_CHARACTER * vault.stored.values.length,
    ttl: MAX_IDLE_MS,
    ttlAutopurge: true,
  });

  /** `name` is the provider's key in `conversationState`. */
  constructor(private readonly name: string) {}

  /** The caller has the view to itself until it gives it back. One that fails halfway keeps it, and so spoils nothing. */
  take(state: DeepReadonly<Fields>): ModelView {
    const stored = this.#storedIn(state);
    const cached = this.#byKey.get(stored.key);
    this.#byKey.delete(stored.key);
    if (cached?.vault.catchUp(stored)) return cached;
    const vault = new Vault(stored.key);
    vault.catchUp(stored);
    return new ModelView(vault);
  }

  /** Writes what the view has learned to `state`. */
  giveBack(view: ModelView, state: Fields): void {
    const { stored } = view.vault;
    state[this.name] = stored;
    this.#byKey.set(stored.key, view);
  }

  withVault<T>(state: Fields, use: (vault: Vault) => T): T {
    const view = this.take(state);
    const result = use(view.vault);
    this.giveBack(view, state);
    return result;
  }

  #storedIn(state: DeepReadonly<Fields>): Stored {
    if (state[this.name] === undefined) return newStored();
    const { data } = storedSchema.safeParse(state[this.name]);
    if (data) return data;
    throw new TypeError(
      `conversationState["${this.name}"] was written by another hook, or by a later version of hookbus. ` +
        'Give the Pseudonymizer a name of its own, or upgrade it',
    );
  }
}
