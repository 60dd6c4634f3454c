import { diag } from '@opentelemetry/api';
import { OTLPMetricExporter as GrpcExporter } from '@opentelemetry/exporter-metrics-otlp-grpc';
import { OTLPMetricExporter as JsonExporter } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufExporter } from '@opentelemetry/exporter-metrics-otlp-proto';
import { core, metrics } from '@opentelemetry/sdk-node';

/** The readers that the `OTEL_*` variables ask for. Given one reader of ours, the SDK no longer makes these itself. */
export function pushingReaders(): metrics.IMetricReader[] {
  const names = core.getStringListFromEnv('OTEL_METRICS_EXPORTER') ?? ['otlp'];
  if (names.includes('none')) return [];
  const exportIntervalMillis = core.getNumberFromEnv('OTEL_METRIC_EXPORT_INTERVAL') ?? 60_000;
  const timeoutMs = core.getNumberFromEnv('OTEL_METRIC_EXPORT_TIMEOUT') ?? 30_000;
  const timing = { exportIntervalMillis, exportTimeoutMillis: Math.min(timeoutMs, exportIntervalMillis) };
  return [...new Set(names)]
    .flatMap((name) => exporterNamed(name) ?? [])
    .map((exporter) => new metrics.PeriodicExportingMetricReader({ exporter, ...timing }));
}

function exporterNamed(name: string): metrics.PushMetricExporter | undefined {
  if (name === 'otlp') return otlpExporter();
  if (name === 'console') return new metrics.ConsoleMetricExporter();
  // Prometheus is served already.
  if (name !== 'prometheus') diag.warn(`OTEL_METRICS_EXPORTER holds "${name}". Use otlp, console, prometheus or none.`);
  return undefined;
}

function otlpExporter(): metrics.PushMetricExporter {
  const setting = (name: string) => core.getStringFromEnv(`OTEL_EXPORTER_OTLP_${name}`)?.trim();
  const protocol = setting('METRICS_PROTOCOL') ?? setting('PROTOCOL') ?? 'http/protobuf';
  if (protocol === 'grpc') return new GrpcExporter();
  if (protocol === 'http/json') return new JsonExporter();
  if (protocol !== 'http/protobuf') diag.warn(`"${protocol}" is no OTLP protocol, so metrics use http/protobuf.`);
  return new ProtobufExporter();
}
