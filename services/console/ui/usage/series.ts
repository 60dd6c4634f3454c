import type { Reply } from '../base/api.js';

export type UsageRow = Reply<'usage'>[number];

/** As many as have a colour. The other groups share one grey series. */
export const MAX_SERIES = 5;

export interface Group {
  /** Missing for the runs that have no such value. */
  readonly name: string | undefined;
  readonly rows: readonly UsageRow[];
  readonly series: number;
}

export const cachedTokensOf = ({ cacheReadInputTokens, cacheWriteInputTokens }: UsageRow) =>
  cacheReadInputTokens + cacheWriteInputTokens;
export const tokensOf = ({ inputTokens, outputTokens }: UsageRow) => inputTokens + outputTokens;

export function sumOf(rows: readonly UsageRow[], figure: (row: UsageRow) => number): number {
  return rows.reduce((sum, row) => sum + figure(row), 0);
}

/** The groups, from the one that used most tokens. */
export function groupsIn(rows: readonly UsageRow[]): Group[] {
  const ranked = [...Map.groupBy(rows, ({ group }) => group)]
    .map(([name, rows]) => ({ name, rows, tokens: sumOf(rows, tokensOf) }))
    .sort((a, b) => b.tokens - a.tokens);
  // Colours go by name, so that two groups don't swap theirs when one overtakes the other.
  const coloured = ranked.slice(0, MAX_SERIES).toSorted((a, b) => (a.name ?? '').localeCompare(b.name ?? ''));
  return ranked.map((group) => ({ ...group, series: coloured.includes(group) ? coloured.indexOf(group) : MAX_SERIES }));
}
