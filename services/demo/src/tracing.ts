import { trace } from '@opentelemetry/api';
import type { CollectedSpan } from 'hookbus/internal/local/spans';
import { gatherSpans } from 'hookbus/internal/waterfall';
import { startTelemetry } from 'hookbus/telemetry/sdk';

export interface Tracing {
  /** The run's spans, from every process. They are complete after `finish()`. */
  readonly spans: readonly CollectedSpan[];
  inTrace<T>(work: () => Promise<T>): Promise<T>;
  readonly finish: () => Promise<void>;
  /** The trace's id, and where else it went. */
  whereabouts(): string[];
}

/** Collects the spans of this process and of those that it starts later. The user's collector gets them too. */
export async function startTracing(): Promise<Tracing> {
  const gathering = await gatherSpans();
  Object.assign(process.env, gathering.env);
  const telemetry = await startTelemetry({ serviceName: 'demo' });

  let traceId: string | undefined;
  return {
    get spans() {
      return gathering.spans.filter((span) => span.traceId === traceId);
    },
    inTrace: (work) =>
      trace.getTracer('demo').startActiveSpan('conversation', (span) => {
        traceId = span.spanContext().traceId;
        return work().finally(() => span.end());
      }),
    async finish() {
      await telemetry.shutdown();
      await gathering.stop();
    },
    whereabouts() {
      const id = `Trace id: ${traceId}`;
      const { forwarding } = gathering;
      if (!forwarding)
        return [id, 'To see a run in Jaeger, set OTEL_EXPORTER_OTLP_ENDPOINT: docs/operations/tracing.md shows how.'];
      const failure = forwarding.failure();
      if (!failure) return [id, `It was also sent to ${forwarding.origin}.`];
      return [id, `It did not reach ${forwarding.origin}: ${failure}. Check that the collector takes OTLP/HTTP there.`];
    },
  };
}
