import { trace } from '@opentelemetry/api';
import { startTelemetry } from 'hookbus/telemetry/sdk';
import { type CollectedSpan, startSpanCollector } from 'hookbus/testing';
import { startRelay, usersEndpoint } from './span-relay.js';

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
  const exporters = (process.env.OTEL_TRACES_EXPORTER?.trim() || 'otlp').split(',').map((name) => name.trim());
  const endpoint = exporters.includes('otlp') ? usersEndpoint(process.env) : undefined;
  const collector = await startSpanCollector();
  const relay = endpoint && (await startRelay(`${collector.url}/v1/traces`, endpoint));

  Object.assign(process.env, collector.env, relay && { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: relay.url }, {
    OTEL_TRACES_EXPORTER: [...new Set(['otlp', ...exporters])].filter((name) => name !== 'none').join(','),
    // The waterfall needs every span.
    OTEL_SDK_DISABLED: 'false',
    OTEL_TRACES_SAMPLER: 'always_on',
    OTEL_PROPAGATORS: 'tracecontext',
  });
  const telemetry = await startTelemetry({ serviceName: 'demo' });

  let traceId: string | undefined;
  return {
    get spans() {
      return collector.spans.filter((span) => span.traceId === traceId);
    },
    inTrace: (work) =>
      trace.getTracer('demo').startActiveSpan('conversation', (span) => {
        traceId = span.spanContext().traceId;
        return work().finally(() => span.end());
      }),
    async finish() {
      await telemetry.shutdown();
      await relay?.stop();
      await collector.stop();
    },
    whereabouts() {
      const id = `Trace id: ${traceId}`;
      if (!relay) return [id, 'To see a run in Jaeger, set OTEL_EXPORTER_OTLP_ENDPOINT: docs/tracing.md shows how.'];
      const failure = relay.failure();
      if (!failure) return [id, `It was also sent to ${endpoint.origin}.`];
      return [id, `It did not reach ${endpoint.origin}: ${failure}. Check that the collector takes OTLP/HTTP there.`];
    },
  };
}
