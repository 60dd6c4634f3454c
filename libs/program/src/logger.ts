import { isSpanContextValid, trace } from '@opentelemetry/api';
import { destination, type Logger, levels, pino } from 'pino';
import { formatEntry, type LogEntry } from './terminal/log-line.js';
import { safeText } from './terminal/terminal.js';

const LEVELS = [...Object.keys(levels.values), 'silent'];

const readable = {
  write(line: string): void {
    const time = new Date().toTimeString().slice(0, 8);
    process.stderr.write(`${time} ${formatEntry(JSON.parse(line) as LogEntry)}\n`);
  },
};

function activeSpanIds(): object {
  const span = trace.getActiveSpan()?.spanContext();
  return span && isSpanContextValid(span) ? { trace_id: span.traceId, span_id: span.spanId } : {};
}

/** Logs to stderr: JSON for a program to read, or one readable line per entry on a terminal. */
export function createLogger(): Logger {
  const level = process.env.HOOKBUS_LOG_LEVEL || 'info';
  if (!LEVELS.includes(level)) throw new Error(`HOOKBUS_LOG_LEVEL is "${level}". Use one of ${LEVELS.join(', ')}.`);
  return pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      mixin: activeSpanIds,
      // JSON leaves some characters that a terminal acts on. Escaped, they are still the same JSON.
      hooks: { streamWrite: safeText },
    },
    // Synchronous, so that the last entry is written before the process exits.
    process.stderr.isTTY ? readable : destination({ fd: 2, sync: true }),
  );
}
