import { z } from 'zod';
import { filterSchema, type RunFilter } from './filter.js';
import type { RunRecord } from './record.js';
import { inBatches, type StoredRuns } from './stored-runs.js';
import { attributeIn, type Entry, SUMS } from './subjects.js';

export interface UsageQuery extends Omit<RunFilter, 'service'> {
  /** Sums each span of this length apart. They count from 1970, so a day starts at midnight UTC. */
  readonly bucketMs?: number | undefined;
  readonly by?: 'agent' | 'model' | { readonly attribute: string } | undefined;
}

export interface UsageRow extends Record<(typeof SUMS)[number], number> {
  /** The start of its span. */
  bucket?: number;
  /** Missing for the runs that have no such value. */
  group?: string;
  runs: number;
  failed: number;
}

export const usageQuerySchema = filterSchema.omit({ service: true }).extend({
  bucketMs: z.int().positive().optional(),
  by: z.union([z.enum(['agent', 'model']), z.strictObject({ attribute: z.string() })]).optional(),
});

interface Grouping {
  keyOf(entry: Entry): string | undefined;
  nameIn(record: RunRecord): string | undefined;
}

function groupingFor(by: UsageQuery['by']): Grouping | undefined {
  if (by === 'agent') return { keyOf: ({ agent }) => agent, nameIn: ({ agent }) => agent };
  if (by === 'model') return { keyOf: ({ model }) => model, nameIn: ({ modelId }) => modelId };
  return by && { keyOf: attributeIn(by.attribute), nameIn: ({ attributes }) => attributes[by.attribute] };
}

/** The figures are in the subjects, so it reads only one record of each group, for the group's name. */
export async function sumUsage(runs: StoredRuns, { bucketMs, by, ...filter }: UsageQuery): Promise<UsageRow[]> {
  const grouping = groupingFor(by);
  const groups = new Map<string | undefined, Entry[]>();
  for (const entry of await runs.all(filter)) {
    const key = grouping?.keyOf(entry);
    const members = groups.get(key) ?? [];
    members.push(entry);
    groups.set(key, members);
  }
  const rows = await inBatches([...groups], async ([key, entries]) => {
    const group = grouping && key !== undefined ? await nameOf(runs, entries, grouping) : undefined;
    return sumByBucket(entries, bucketMs).map((row) => (group === undefined ? row : { group, ...row }));
  });
  const tokens = ({ inputTokens, outputTokens }: UsageRow) => inputTokens + outputTokens;
  return rows.flat().sort((a, b) => (a.bucket ?? 0) - (b.bucket ?? 0) || tokens(b) - tokens(a));
}

async function nameOf(runs: StoredRuns, entries: readonly Entry[], grouping: Grouping): Promise<string | undefined> {
  for (const entry of entries) {
    const record = await runs.read(entry);
    if (typeof record === 'object') return grouping.nameIn(record);
  }
  return undefined;
}

function sumByBucket(entries: readonly Entry[], bucketMs: number | undefined): UsageRow[] {
  const rows = new Map<number | undefined, UsageRow>();
  for (const { startedAt, outcome, sums } of entries) {
    const bucket = bucketMs && startedAt - (startedAt % bucketMs);
    const row = rows.get(bucket) ?? emptyRow(bucket);
    rows.set(bucket, row);
    row.runs++;
    if (outcome === 'failed') row.failed++;
    for (const [index, name] of SUMS.entries()) row[name] += sums[index] || 0;
  }
  return [...rows.values()].map((row) => ({ ...row, hookMs: Math.round(row.hookMs * 100) / 100 }));
}

function emptyRow(bucket: number | undefined): UsageRow {
  const zeros = Object.fromEntries(SUMS.map((name) => [name, 0])) as Record<(typeof SUMS)[number], number>;
  return { ...(bucket !== undefined && { bucket }), runs: 0, failed: 0, ...zeros };
}
