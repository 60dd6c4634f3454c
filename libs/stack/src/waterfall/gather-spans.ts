import { type CollectedSpan, startSpanCollector } from 'hookbus/internal/local/spans';
import { startRelay, usersEndpoint } from './span-relay.js';

export interface Gathering {
  /** Grows as spans arrive. */
  readonly spans: CollectedSpan[];
  /** The variables that send a process's spans here. */
  readonly env: NodeJS.ProcessEnv;
  /** The user's own collector, which gets them too, and why it missed some. */
  readonly forwarding: { readonly origin: string; failure(): string | undefined } | undefined;
  stop(): Promise<void>;
}

/** Collects the spans that a waterfall is drawn from. Throws if the user's exporter is one that it can't pass them to. */
export async function gatherSpans(): Promise<Gathering> {
  const exporters = (process.env.OTEL_TRACES_EXPORTER?.trim() || 'otlp').split(',').map((name) => name.trim());
  const endpoint = exporters.includes('otlp') ? usersEndpoint(process.env) : undefined;
  const collector = await startSpanCollector();
  const relay = endpoint && (await startRelay(`${collector.url}/v1/traces`, endpoint));
  return {
    spans: collector.spans,
    env: {
      ...collector.env,
      ...(relay && { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: relay.url }),
      OTEL_TRACES_EXPORTER: [...new Set(['otlp', ...exporters])].filter((name) => name !== 'none').join(','),
      // The waterfall needs every span.
      OTEL_SDK_DISABLED: 'false',
      OTEL_TRACES_SAMPLER: 'always_on',
      OTEL_PROPAGATORS: 'tracecontext',
    },
    forwarding: relay && { origin: endpoint.origin, failure: () => relay.failure() },
    async stop() {
      await relay?.stop();
      await collector.stop();
    },
  };
}
