import { inBatches, type StoredRuns } from './stored-runs.js';
import { attributeIn, digest, type Entry } from './subjects.js';

/** How far the clocks of two agents may differ. */
const SKEW_MS = 5000;

interface Conversation {
  readonly agent: string;
  readonly sessionId: string;
}

/** The runs that have some attributes, in every account that holds a history. */
export class ErasableRuns {
  /** By store and subject. */
  readonly #found = new Map<string, { runs: StoredRuns; entry: Entry }>();
  readonly #visited = new Set<string>();
  /** For each of the attributes: whether a run has the wanted value, or nothing if it has none. */
  readonly #tests: ((entry: Entry) => boolean | undefined)[];

  static async find(stores: readonly StoredRuns[], attributes: Readonly<Record<string, string>>, unrecorded: number) {
    const erasable = new ErasableRuns(stores, attributes, unrecorded);
    for (const runs of stores) erasable.#add(runs, await runs.all({ attributes }));
    for (const { entry } of erasable.#found.values()) erasable.#visited.add(keyIn(entry));
    return erasable;
  }

  private constructor(
    private readonly stores: readonly StoredRuns[],
    attributes: Readonly<Record<string, string>>,
    /** How many runs had ended, but have yet to reach the history. They may be anyone's. */
    readonly unrecorded: number,
  ) {
    this.#tests = Object.entries(attributes).map(([name, value]) => {
      const [read, wanted] = [attributeIn(name), digest(name, value)];
      return (entry) => (read(entry) === undefined ? undefined : read(entry) === wanted);
    });
  }

  get count(): number {
    return this.#found.size;
  }

  /** Whether the customer has spoken in a conversation, and if so, whether a run that names someone else has too. */
  async partIn(conversation: Conversation & { readonly createdAt: Date }): Promise<'none' | 'alone' | 'shared'> {
    if (!this.#visited.has(keyOf(conversation))) return 'none';
    const turns = (await Promise.all(this.stores.map((runs) => turnsOf(conversation, runs)))).flat();
    if (!turns.some((entry) => this.#tests.every((test) => test(entry)))) return 'none';
    return turns.some((entry) => this.#namesAnother(entry)) ? 'shared' : 'alone';
  }

  /** Takes in the other runs of these conversations, unless they name someone else. */
  async include(conversations: readonly Conversation[]): Promise<void> {
    for (const runs of this.stores) {
      const entries = await inBatches(conversations, ({ agent, sessionId }) => runs.all({ agent, sessionId }));
      this.#add(
        runs,
        entries.flat().filter((entry) => !this.#namesAnother(entry)),
      );
    }
  }

  /** Overwrites all but those of the spared conversations. Resolves with how many were still there. */
  async erase(spared: readonly Conversation[]): Promise<number> {
    const staying = new Set(spared.map(keyOf));
    const going = [...this.#found.values()].filter(({ entry }) => !staying.has(keyIn(entry)));
    const erased = await inBatches(going, ({ runs, entry }) => runs.erase(entry));
    return erased.filter(Boolean).length;
  }

  #namesAnother(entry: Entry): boolean {
    return this.#tests.some((test) => test(entry) === false);
  }

  #add(runs: StoredRuns, entries: readonly Entry[]): void {
    for (const entry of entries) this.#found.set(`${this.stores.indexOf(runs)} ${entry.subject}`, { runs, entry });
  }
}

/**
 * The runs that have spoken in a conversation. One that was turned away before any model call may have named a
 * stranger's, and one that ended before the conversation began belongs to an earlier one with the same id.
 */
async function turnsOf({ agent, sessionId, createdAt }: Conversation & { readonly createdAt: Date }, runs: StoredRuns) {
  const began = createdAt.getTime() - SKEW_MS;
  const entries = (await runs.all({ agent, sessionId })).filter(({ model }) => model !== undefined);
  const turns = await inBatches(entries, async (entry) => {
    if (entry.startedAt >= began) return [entry];
    const record = await runs.read(entry);
    return typeof record === 'object' && record.startedAt + record.durationMs >= began ? [entry] : [];
  });
  return turns.flat();
}

function keyOf({ agent, sessionId }: Conversation): string {
  return `${agent}.${digest(sessionId)}`;
}

function keyIn({ agent, session }: Entry): string {
  return `${agent}.${session}`;
}
