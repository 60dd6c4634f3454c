import { JetStreamApiCodes, type JetStreamManager, type StreamInfo } from '@nats-io/jetstream';
import type { Connection } from 'hookbus/internal/bus/connection';
import { hasApiCode, type Stream, throughElection } from 'hookbus/internal/bus/store';
import { decodeRecord, type RunRecord } from './record.js';
import { historyStream, prefixOf } from './stream.js';
import { type Entry, type IndexFilter, type Period, patternsFor, readEntry, SPANS_MS, testFor } from './subjects.js';

const AT_ONCE = 100;
/** An agent's clock may be this far ahead of the server's. */
const SKEW_MS = 60_000;
const LONGEST = SPANS_MS.length - 1;
const MAX_PERIODS = 16;

/** A place in the order of runs. */
export type Position = Pick<Entry, 'startedAt' | 'invocation'>;

function newestFirst(a: Position, b: Position): number {
  return b.startedAt - a.startedAt || Number(b.invocation > a.invocation) - Number(b.invocation < a.invocation);
}

export async function inBatches<Item, Result>(items: readonly Item[], work: (item: Item) => Promise<Result>) {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += AT_ONCE) {
    results.push(...(await Promise.all(items.slice(start, start + AT_ONCE).map(work))));
  }
  return results;
}

/**
 * The history of one account, for one query. It uses no consumers: a team's account lets none in from outside, and a
 * cluster may place one on a node that has died.
 */
export class StoredRuns {
  readonly #prefix: string;

  /** Nothing if the account has no history. */
  static async open(connection: Connection, api: JetStreamManager): Promise<StoredRuns | undefined> {
    const stream = historyStream(connection, api);
    try {
      return new StoredRuns(stream, await throughElection(connection, () => stream.info()));
    } catch (error) {
      if (hasApiCode(error, JetStreamApiCodes.StreamNotFound)) return undefined;
      throw error;
    }
  }

  private constructor(
    private readonly stream: Stream,
    readonly info: StreamInfo,
  ) {
    this.#prefix = prefixOf(stream.connection);
  }

  /** All that fits, in no order. */
  async all(filter: IndexFilter): Promise<Entry[]> {
    const spanMs = SPANS_MS[LONGEST] as number;
    const first = Math.floor(Math.max(filter.since ?? 0, 0) / spanMs);
    const count = Math.floor(Math.min(filter.until ?? Infinity, Date.now() + spanMs) / spanMs) - first + 1;
    if (count > MAX_PERIODS) return this.#list(filter);
    const found: Entry[][] = [];
    for (let index = 0; index < count; index++) {
      found.push(await this.#list(filter, { level: LONGEST, at: (first + index) * spanMs }));
    }
    return found.flat();
  }

  /**
   * What fits, newest first. It goes back in periods that grow for as long as they hold few of the `wanted` runs, so
   * the cost follows what is found, and not what is stored.
   */
  async *newestFirst(filter: IndexFilter, wanted: number, after?: Position): AsyncGenerator<Entry> {
    const newest = after?.startedAt ?? (await this.#newestTime());
    let at = Math.min(after ? newest : newest + SKEW_MS, filter.until ?? Infinity);
    let level = filter.sessionId === undefined ? 0 : SPANS_MS.length;
    let last = after;
    while (at >= Math.max(filter.since ?? 0, 0)) {
      const spanMs = SPANS_MS[level];
      const listed = await this.#list(filter, spanMs ? { level, at } : undefined);
      const found = listed.filter((entry) => !last || newestFirst(last, entry) < 0).sort(newestFirst);
      yield* found;
      if (!spanMs) return;
      last = found.at(-1) ?? last;
      at = Math.floor(at / spanMs) * spanMs - 1;
      if (at < newest && listed.length < wanted / 4) level++;
    }
  }

  /** Nothing if the record has just expired or been erased. */
  async read({ subject }: Entry): Promise<RunRecord | 'unreadable' | undefined> {
    const message = await this.stream.last(subject);
    return message ? (decodeRecord(message.data) ?? 'unreadable') : undefined;
  }

  /** The record that was stored under this number, if it is still there and can be read. */
  async at(seq: number): Promise<{ entry: Entry; record: RunRecord } | undefined> {
    const { stream } = this;
    const get = async () => (await stream.api()).streams.getMessage(stream.name, { seq });
    const message = await throughElection(stream.connection, get);
    const record = message && decodeRecord(message.data);
    return record ? { entry: readEntry(this.#prefix, message.subject), record } : undefined;
  }

  async latest(): Promise<RunRecord | undefined> {
    const { messages, last_seq } = this.info.state;
    return messages > 0 ? (await this.at(last_seq))?.record : undefined;
  }

  erase({ subject }: Entry): Promise<boolean> {
    return this.stream.erase(subject);
  }

  async #newestTime(): Promise<number> {
    return Math.max(Date.parse(this.info.state.last_ts), (await this.latest())?.startedAt ?? 0);
  }

  async #list(filter: IndexFilter, period?: Period): Promise<Entry[]> {
    const patterns = patternsFor(this.#prefix, filter, period);
    const { stream } = this;
    const infos = await Promise.all(
      patterns.map((pattern) => throughElection(stream.connection, () => stream.info(pattern))),
    );
    return infos
      .flatMap(({ state }) => Object.keys(state.subjects ?? {}))
      .map((subject) => readEntry(this.#prefix, subject))
      .filter(testFor(filter));
  }
}
