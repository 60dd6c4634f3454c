import { destination, type Logger, levels, pino } from 'pino';
import { formatEntry, type LogEntry } from './log-line.js';

const LEVELS = [...Object.keys(levels.values), 'silent'];

const readable = {
  write(line: string): void {
    const time = new Date().toTimeString().slice(0, 8);
    process.stderr.write(`${time} ${formatEntry(JSON.parse(line) as LogEntry)}\n`);
  },
};

/** Logs to stderr: JSON for a program to read, or one readable line per entry on a terminal. */
export function createLogger(): Logger {
  const level = process.env.HOOKBUS_LOG_LEVEL || 'info';
  if (!LEVELS.includes(level)) throw new Error(`HOOKBUS_LOG_LEVEL is "${level}". Use one of ${LEVELS.join(', ')}.`);
  return pino(
    { level, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    // Synchronous, so that the last entry is written before the process exits.
    process.stderr.isTTY ? readable : destination({ fd: 2, sync: true }),
  );
}
