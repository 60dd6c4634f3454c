import { setTimeout as delay } from 'node:timers/promises';
import { millis } from '@nats-io/transport-node';
import type { Connection } from 'hookbus/internal/bus/connection';
import { queueApi } from 'hookbus/internal/bus/queues';
import { checkSetup } from 'hookbus/internal/setup';
import { z } from 'zod';
import { awaitBacklog } from './backlog.js';
import { ErasableRuns } from './erasable.js';
import { filterSchema, fitsService, type RunFilter } from './filter.js';
import { type HookSummary, summarizeHooks } from './hook-summaries.js';
import type { RunRecord } from './record.js';
import { inBatches, type Position, StoredRuns } from './stored-runs.js';
import { LOG_SERVICE } from './stream.js';
import { type Entry, testFor } from './subjects.js';
import { sumUsage, type UsageQuery, type UsageRow, usageQuerySchema } from './usage.js';

const MAX_PAGE_SIZE = 1000;
/** A search by service reads records to tell whether they fit. After this many it answers with what it has. */
const MAX_READS = 5000;
const FOLLOW_INTERVAL_MS = 250;
const FOLLOW_BATCH = 100;

export interface HistoryStatus {
  readonly runs: number;
  readonly bytes: number;
  readonly keepMs: number;
  /** The names that the newest record has. */
  readonly attributes: string[];
}

export interface RunQuery extends RunFilter {
  /** The default is 50, and the most is 1,000. */
  readonly pageSize?: number | undefined;
  readonly pageToken?: string | undefined;
}

export interface RunPage {
  readonly runs: RunRecord[];
  /** How many more are damaged, or need a newer hookbus. */
  readonly unreadable: number;
  /** Pass it as `pageToken` for the next page. A page may be short and still have one. */
  readonly nextPageToken: string | undefined;
}

const querySchema = filterSchema.extend({
  pageSize: z.int().min(1).max(MAX_PAGE_SIZE).optional(),
  pageToken: z
    .string()
    .regex(/^\d{1,15}-[\da-f]+$/, "expected an earlier page's nextPageToken")
    .optional(),
});

const whoseSchema = z
  .record(z.string(), z.string().min(1, 'expected a value'))
  .refine((values) => Object.keys(values).length > 0, 'expected at least one');

const hooksQuerySchema = filterSchema.extend({ runs: z.int().min(1).max(10_000).optional() });

/** Reads what a `DecisionLog` has recorded. Where none has ever written, every answer is empty. */
export class History {
  constructor(private readonly connection: Connection) {}

  async status(): Promise<HistoryStatus | undefined> {
    const stored = await this.#open();
    if (!stored) return undefined;
    const { state, config } = stored.info;
    const attributes = Object.keys((await stored.latest())?.attributes ?? {});
    return { runs: state.messages, bytes: state.bytes, keepMs: millis(config.max_age), attributes };
  }

  /** Newest first, by when the runs started. */
  async search(query: RunQuery = {}): Promise<RunPage> {
    checkSetup<unknown>('The search', querySchema, query);
    const { pageSize = 50, pageToken, ...filter } = query;
    const stored = await this.#open();
    const runs: RunRecord[] = [];
    let unreadable = 0;
    if (!stored) return { runs, unreadable, nextPageToken: undefined };

    const entries = stored.newestFirst(filter, pageSize, pageToken === undefined ? undefined : positionIn(pageToken));
    let next = await entries.next();
    let last: Entry | undefined;
    for (let reads = 0; !next.done && runs.length < pageSize && reads < MAX_READS; ) {
      const batch: Entry[] = [];
      for (; !next.done && batch.length < pageSize - runs.length; next = await entries.next()) batch.push(next.value);
      for (const record of await inBatches(batch, (entry) => stored.read(entry))) {
        if (record === 'unreadable') unreadable++;
        else if (record && fitsService(record, filter)) runs.push(record);
      }
      reads += batch.length;
      last = batch.at(-1);
    }
    return { runs, unreadable, nextPageToken: last && !next.done ? `${last.startedAt}-${last.invocation}` : undefined };
  }

  async get(invocationId: string): Promise<RunRecord | undefined> {
    checkSetup('The invocation id', z.string(), invocationId);
    const stored = await this.#open();
    const [entry] = (await stored?.all({ invocationId })) ?? [];
    const record = entry && (await stored?.read(entry));
    if (record !== 'unreadable') return record;
    throw new Error('its record is damaged, or needs a newer hookbus');
  }

  /** The runs that are stored from now on, until `signal` aborts. One comes again if a shadow hook's verdict was late. */
  async *follow(filter: RunFilter, signal: AbortSignal): AsyncGenerator<RunRecord> {
    checkSetup<unknown>('The filter', filterSchema, filter);
    const fits = testFor(filter);
    let seen: number | undefined;
    while (!signal.aborted) {
      const stored = await this.#open();
      const { first_seq: first = 1, last_seq: last = 0 } = stored?.info.state ?? {};
      // A store that was lost counts from 1 again.
      const from = Math.max(seen === undefined ? last : seen > last ? 0 : seen, first - 1);
      const numbers = Array.from({ length: Math.min(last - from, FOLLOW_BATCH) }, (_, index) => from + index + 1);
      for (const found of await inBatches(numbers, async (seq) => stored?.at(seq))) {
        if (found && fits(found.entry) && fitsService(found.record, filter)) yield found.record;
      }
      seen = numbers.at(-1) ?? last;
      if (seen === last) await delay(FOLLOW_INTERVAL_MS, undefined, { signal }).catch(() => {});
    }
  }

  /** Oldest bucket first, and within one the most tokens first. What has no runs has no row. */
  async usage(query: UsageQuery = {}): Promise<UsageRow[]> {
    checkSetup<unknown>('The query', usageQuerySchema, query);
    const stored = await this.#open();
    return stored ? sumUsage(stored, query) : [];
  }

  /** What each hook did in the newest runs that fit, of which it reads 1,000 by default. */
  async hooks(
    query: RunFilter & { readonly runs?: number | undefined } = {},
  ): Promise<{ runs: number; hooks: HookSummary[] }> {
    checkSetup<unknown>('The query', hooksQuerySchema, query);
    const { runs: wanted = 1000, ...filter } = query;
    const runs: RunRecord[] = [];
    let pageToken: string | undefined;
    do {
      const page = await this.search({ ...filter, pageSize: Math.min(wanted - runs.length, MAX_PAGE_SIZE), pageToken });
      runs.push(...page.runs);
      pageToken = page.nextPageToken;
    } while (pageToken && runs.length < wanted);
    return { runs: runs.length, hooks: summarizeHooks(runs) };
  }

  /** For `planErasure`. It looks in the bus's account too, where a log may have been before a team took over. */
  async erasable(attributes: Readonly<Record<string, string>>): Promise<ErasableRuns> {
    // With none, every run would fit.
    checkSetup<unknown>('The list of attributes', whoseSchema, attributes);
    const { connection } = this;
    const unrecorded = await awaitBacklog(connection);
    const apis = new Set([await queueApi(connection, LOG_SERVICE), connection.manager]);
    const stores = await Promise.all([...apis].map((api) => StoredRuns.open(connection, api)));
    return ErasableRuns.find(
      stores.filter((store) => store !== undefined),
      attributes,
      unrecorded,
    );
  }

  async #open(): Promise<StoredRuns | undefined> {
    return StoredRuns.open(this.connection, await queueApi(this.connection, LOG_SERVICE));
  }
}

function positionIn(pageToken: string): Position {
  const [startedAt, invocation = ''] = pageToken.split('-');
  return { startedAt: Number(startedAt), invocation };
}
