import type { Stream } from 'hookbus/internal/bus/store';
import { logSubjectsOf, tokensIn } from './session-log.js';
import { conversationsOf, summariesOf } from './summaries.js';

/** New records can only be read one after another, which takes about this many times as long as in batches. */
const FOLLOWING_COST = 4;

/** What one look has found. It accounts for every record up to `upTo`. */
interface Findings {
  /** When the stream was made. One that was lost counts from 1 again. */
  readonly created: string;
  readonly upTo: number;
  readonly paused: readonly string[];
  /** How many conversations there were when all were last read. */
  readonly conversations: number;
}

/**
 * Finds paused conversations without reading all of them each time. Only a new record can pause one, so it is enough to
 * read those that were paused at the last look, and those that were written since. Nothing is stored for this. So
 * there is no second write for a crash to lose, and it doesn't matter which release wrote a pause.
 */
export class PauseFinder {
  readonly #lastLooks = new Map<string, Promise<Findings | undefined>>();

  constructor(private readonly logs: Stream) {
    // NATS may have come back without its newest records, and given their sequences to others.
    logs.connection.on('reconnect', () => this.#lastLooks.clear());
  }

  /** The sorted tokens of the conversations that are paused, or can't be read and so may be. */
  async find(agent = '*'): Promise<readonly string[]> {
    // Looks take turns, so that a caller who tires of the first and asks again doesn't have all read twice.
    const earlier = this.#lastLooks.get(agent) ?? Promise.resolve(undefined);
    const look = earlier.then((known) => this.#look(agent, known));
    const latest = look.catch(() => earlier);
    this.#lastLooks.set(agent, latest);
    return (await look).paused;
  }

  async #look(agent: string, known: Findings | undefined): Promise<Findings> {
    // Asked first, so that the next look reads whatever is written during this one.
    const { created, state } = await this.logs.info();
    const upTo = state.last_seq;
    const canFollow = known?.created === created && known.upTo <= upTo;
    if (canFollow && (upTo - known.upTo) * FOLLOWING_COST <= known.conversations) {
      const suspects = new Set([...known.paused, ...(await this.#writtenBetween(agent, known.upTo, upTo))]);
      return { ...known, upTo, paused: await this.#pausedAmong([...suspects].sort()) };
    }
    const all = await conversationsOf(this.logs, agent);
    return { created, upTo, paused: await this.#pausedAmong(all), conversations: all.length };
  }

  async #writtenBetween(agent: string, after: number, upTo: number): Promise<string[]> {
    const { connection } = this.logs;
    const written: string[] = [];
    if (after === upTo) return written;
    for await (const { subject, seq } of this.logs.messages(logSubjectsOf(connection, agent), after + 1)) {
      written.push(tokensIn(connection, subject));
      if (seq >= upTo) break;
    }
    return written;
  }

  async #pausedAmong(conversations: readonly string[]): Promise<string[]> {
    const paused: string[] = [];
    for await (const { tokens, summary } of summariesOf(this.logs, conversations)) {
      if (summary === 'unreadable' || summary?.paused) paused.push(tokens);
    }
    return paused;
  }
}
