import { paint, safeLine } from './terminal.js';

export interface LogEntry {
  readonly level: string;
  readonly msg: string;
  readonly [field: string]: unknown;
}

const NOT_SHOWN = new Set(['level', 'msg', 'time', 'pid', 'hostname']);

/** The entry that a line holds, unless it is other output, such as a hook's `console.log`. */
export function parseEntry(line: string): LogEntry | undefined {
  try {
    const entry = JSON.parse(line) as Partial<LogEntry> | null;
    return typeof entry?.level === 'string' && typeof entry.msg === 'string' ? (entry as LogEntry) : undefined;
  } catch {
    return undefined;
  }
}

/** One readable line, for stderr. */
export function formatEntry(entry: LogEntry): string {
  const fields = Object.entries(entry)
    .filter(([name]) => !NOT_SHOWN.has(name))
    .map(([name, value]) => safeLine(`${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`));
  const message = safeLine(entry.level === 'info' ? entry.msg : `${entry.level}: ${entry.msg}`);
  return [
    entry.level === 'info' ? message : paint('yellow', message, process.stderr),
    ...fields.map((field) => paint('dim', field, process.stderr)),
  ].join(' ');
}
