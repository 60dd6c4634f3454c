import { Link } from 'wouter';
import { addressOf } from '../base/address.js';
import { formatCount, formatMs } from '../base/format.js';
import { Table } from '../parts/table.js';
import { Text } from '../parts/text.js';
import type { Grouping } from './groupings.js';
import { cachedTokensOf, type Group, MAX_SERIES, sumOf, type UsageRow } from './series.js';

const MAX_ROWS = 100;

export function Legend({ groups }: { groups: readonly Group[] }) {
  return (
    <ul className="row small legend" aria-label="Legend">
      {groups.slice(0, MAX_SERIES + 1).map(({ name, series }) => (
        <li key={series}>
          <span className="swatch" data-series={series} />
          {series === MAX_SERIES ? 'all others' : <Name name={name} />}
        </li>
      ))}
    </ul>
  );
}

export function UsageTable({
  groups,
  grouping,
  since,
}: {
  groups: readonly Group[];
  grouping: Grouping;
  since: number;
}) {
  const summed = (title: string, figure: (row: UsageRow) => number, format = formatCount) => ({
    title,
    style: 'number' as const,
    cell: ({ rows }: Group) => format(sumOf(rows, figure)),
  });
  const usesCache = groups.some(({ rows }) => sumOf(rows, cachedTokensOf) > 0);
  const cacheColumns = [
    summed('Cache read', ({ cacheReadInputTokens }) => cacheReadInputTokens),
    summed('Cache write', ({ cacheWriteInputTokens }) => cacheWriteInputTokens),
  ];
  function nameCell({ name, series }: Group) {
    const search = name === undefined ? undefined : grouping.searchFor?.(name);
    const shown = <Name name={name} />;
    return (
      <>
        <span className="swatch" data-series={series} />
        {search ? (
          <Link href={addressOf('/runs', { ...search, since: new Date(since).toISOString() })}>{shown}</Link>
        ) : (
          shown
        )}
      </>
    );
  }
  return (
    <>
      <Table
        label="Usage"
        rows={groups.slice(0, MAX_ROWS)}
        keyOf={({ name }) => JSON.stringify([name])}
        columns={[
          { title: grouping.label, style: 'wide', cell: nameCell },
          summed('Runs', ({ runs }) => runs),
          summed('Failed', ({ failed }) => failed),
          summed('Refusals', ({ refusals }) => refusals),
          summed('Tokens in', ({ inputTokens }) => inputTokens),
          summed('Tokens out', ({ outputTokens }) => outputTokens),
          ...(usesCache ? cacheColumns : []),
          summed('In hooks', ({ hookMs }) => hookMs, formatMs),
        ]}
      />
      {groups.length > MAX_ROWS && (
        <p className="muted">
          These are the {MAX_ROWS} largest of {formatCount(groups.length)}. <code>hookbus usage</code> lists them all.
        </p>
      )}
    </>
  );
}

function Name({ name }: { name: string | undefined }) {
  return name === undefined ? <span className="muted">(none)</span> : <Text>{name}</Text>;
}
