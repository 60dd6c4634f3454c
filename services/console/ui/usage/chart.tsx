import { formatTime } from '../base/format.js';
import { type Group, MAX_SERIES, type UsageRow } from './series.js';

interface ChartProps {
  title: string;
  groups: readonly Group[];
  /** When each bar starts. */
  buckets: readonly number[];
  figure: (row: UsageRow) => number;
  format: (value: number) => string;
}

/** A bar for each span of time, stacked by group. The table below the charts has the same figures as text. */
export function Chart({ title, groups, buckets, figure, format }: ChartProps) {
  const stacks = new Map(buckets.map((start) => [start, Array.from({ length: MAX_SERIES + 1 }, () => 0)]));
  for (const { rows, series } of groups) {
    for (const row of rows) {
      const stack = stacks.get(row.bucket ?? 0);
      if (stack) stack[series] = (stack[series] ?? 0) + figure(row);
    }
  }
  const heights = [...stacks.values()].map(sum);
  const top = roundedUp(Math.max(...heights));

  return (
    <section className="card padded chart" aria-label={title}>
      <h2>{title}</h2>
      <p className="total">{format(sum(heights))}</p>
      <div className="plot" role="img" aria-label={`${title} over time, at most ${format(Math.max(...heights))} a bar`}>
        <div className="scale">
          <span>{format(top)}</span>
          <span>{format(top / 2)}</span>
          <span>0</span>
        </div>
        <div className="bars">
          {[...stacks].map(([start, stack]) => (
            <div key={start} title={`From ${formatTime(start)}: ${format(sum(stack))}`}>
              {stack.map(
                (value, series) =>
                  value > 0 && <span key={series} data-series={series} style={{ height: `${(100 * value) / top}%` }} />,
              )}
            </div>
          ))}
        </div>
        <div className="axis">
          <span>{formatTime(buckets[0] ?? 0)}</span>
          <span>now</span>
        </div>
      </div>
    </section>
  );
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** To a round number whose half is whole too. */
function roundedUp(value: number): number {
  const step = 2 * 10 ** Math.floor(Math.log10(Math.max(value / 4, 1)));
  return Math.max(Math.ceil(value / step), 1) * step;
}
