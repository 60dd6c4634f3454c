import { inBatches, type StoredRuns } from './stored-runs.js';
import { attributeIn, digest, type Entry } from './subjects.js';

interface Conversation {
  readonly agent: string;
  readonly sessionId: string;
}

/** The runs that have some attributes, in every account that holds a history. */
export class ErasableRuns {
  /** By store and subject. */
  readonly #found = new Map<string, { runs: StoredRuns; entry: Entry }>();
  readonly #visited = new Set<string>();

  static async find(stores: readonly StoredRuns[], attributes: Readonly<Record<string, string>>) {
    const erasable = new ErasableRuns(stores, attributes);
    for (const runs of stores) erasable.#add(runs, await runs.all({ attributes }));
    for (const { entry } of erasable.#found.values()) {
      if (entry.model !== undefined) erasable.#visited.add(keyIn(entry));
    }
    return erasable;
  }

  private constructor(
    private readonly stores: readonly StoredRuns[],
    private readonly attributes: Readonly<Record<string, string>>,
  ) {}

  get count(): number {
    return this.#found.size;
  }

  /** A run that was turned away before any model call doesn't count, as it may have named a stranger's conversation. */
  reachedModelIn(conversation: Conversation): boolean {
    return this.#visited.has(keyOf(conversation));
  }

  /** Takes in the other runs of these conversations, if they lack one of the attributes and so name nobody else. */
  async include(conversations: readonly Conversation[]): Promise<void> {
    const readers = Object.keys(this.attributes).map(attributeIn);
    const isUnnamed = (entry: Entry) => readers.some((read) => read(entry) === undefined);
    for (const runs of this.stores) {
      const entries = await inBatches(conversations, ({ agent, sessionId }) => runs.all({ agent, sessionId }));
      this.#add(runs, entries.flat().filter(isUnnamed));
    }
  }

  /** Overwrites all but those of the spared conversations. Resolves with how many were still there. */
  async erase(spared: readonly Conversation[]): Promise<number> {
    const staying = new Set(spared.map(keyOf));
    const going = [...this.#found.values()].filter(({ entry }) => !staying.has(keyIn(entry)));
    const erased = await inBatches(going, ({ runs, entry }) => runs.erase(entry));
    return erased.filter(Boolean).length;
  }

  #add(runs: StoredRuns, entries: readonly Entry[]): void {
    for (const entry of entries) this.#found.set(`${this.stores.indexOf(runs)} ${entry.subject}`, { runs, entry });
  }
}

function keyOf({ agent, sessionId }: Conversation): string {
  return `${agent}.${digest(sessionId)}`;
}

function keyIn({ agent, session }: Entry): string {
  return `${agent}.${session}`;
}
