/** `hookbus/internal/local/spans`: a collector of spans on this machine. */

export type { CollectedSpan } from './otlp-json.js';
export { type SpanCollector, startSpanCollector } from './span-collector.js';
