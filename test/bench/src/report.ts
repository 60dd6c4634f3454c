import { cpus, totalmem } from 'node:os';

export interface Target {
  readonly what: string;
  readonly value: number;
  readonly unit: string;
  readonly wanted: string;
  readonly met: boolean;
}

export interface Section {
  readonly title: string;
  /** One for each contender. The keys are the table's columns. */
  readonly rows: readonly object[];
  readonly targets: readonly Target[];
}

export function atLeast(limit: number, what: string, value: number, unit = '×'): Target {
  return { what, value, unit, wanted: `at least ${limit}${unit}`, met: value >= limit };
}

export function atMost(limit: number, what: string, value: number, unit = '×'): Target {
  // A ratio of two differences turns negative when noise drowns one of them, and then shows nothing.
  const met = value <= limit && (unit !== '×' || value > 0);
  return { what, value, unit, wanted: `at most ${limit}${unit}`, met };
}

export function hardware(): string {
  return `${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`;
}

const figure = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function render({ title, rows, targets }: Section): string {
  const columns = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const show = (value: string | number | undefined) =>
    typeof value === 'number' ? figure.format(value) : (value ?? '');
  const table = [
    columns,
    ...rows.map((row) => columns.map((column) => show((row as Record<string, string | number>)[column]))),
  ];
  const widths = columns.map((_, index) => Math.max(...table.map((cells) => cells[index]?.length ?? 0)));
  const lines = table.map((cells) =>
    cells
      .map((cell, index) => (index === 0 ? cell.padEnd(widths[0] ?? 0) : cell.padStart(widths[index] ?? 0)))
      .join('   '),
  );
  return [title, ...[...lines, ...targets.map(verdict)].map((line) => `  ${line}`), ''].join('\n');
}

export function verdict({ what, value, unit, wanted, met }: Target): string {
  return `${met ? 'met   ' : 'MISSED'} ${what}: ${figure.format(value)}${unit} (${wanted})`;
}
