import type { DiagLogger } from '@opentelemetry/api';

const QUIET_MS = 5 * 60_000;
const MAX_REASON_LENGTH = 160;

const lastReportedAt = new Map<string, number>();

export function reportExportFailure(error: unknown): void {
  // A refused connection to "localhost" is an AggregateError, with a code but no message.
  const { message, code } = Object(error) as { message?: string; code?: string | number };
  const reason = [typeof code === 'number' && code >= 400 ? `HTTP ${code}` : '', message || code].join(' ').trim();
  const advice = 'Check that the collector is running, and the OTEL_* variables.';
  report('export', `Telemetry was not exported: ${shorten(reason || String(error))}. ${advice}`);
}

function warn(...parts: unknown[]): void {
  const message = shorten(parts.filter((part) => typeof part === 'string').join(' '));
  // Warnings that differ only in a count or an id are one warning.
  report(message.replace(/\w*\d\w*/g, ''), `OpenTelemetry: ${message}`);
}

function ignore(): void {}

/** Without a logger, the SDK says nothing of a misspelt exporter or protocol, or of spans that it drops. */
export const warningLogger: DiagLogger = { error: warn, warn, info: ignore, debug: ignore, verbose: ignore };

function report(topic: string, line: string): void {
  const now = performance.now();
  if (now - (lastReportedAt.get(topic) ?? -Infinity) < QUIET_MS) return;
  lastReportedAt.set(topic, now);
  process.stderr.write(`${line}\n`);
}

/** One short line, without the credentials or query of any URL in it. */
function shorten(text: string): string {
  return text
    .replace(/[^\s/'"]+@|\?[^\s'"]+/g, '')
    .replace(/\s+/g, ' ')
    .slice(0, MAX_REASON_LENGTH)
    .replace(/[. ]+$/, '');
}
