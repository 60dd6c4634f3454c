import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { DiagLogLevel, diag } from '@opentelemetry/api';
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
import { core, NodeSDK, resources } from '@opentelemetry/sdk-node';
import { SetupError } from 'hookbus';
import { pushingReaders } from './sdk-metric-readers.js';
import { reportExportFailure, warningLogger } from './sdk-problems.js';
import type { Signal } from './sdk-signals.js';

const SHUTDOWN_TIMEOUT_MS = 2_000;

interface Service {
  readonly serviceName: string;
  readonly serviceVersion?: string;
  readonly prometheus: boolean;
}

export function startSdk(service: Service, signals: ReadonlySet<Signal>) {
  core.setGlobalErrorHandler(reportExportFailure);
  // Given OTEL_LOG_LEVEL, the SDK installs a logger of its own.
  if (!process.env.OTEL_LOG_LEVEL) diag.setLogger(warningLogger, DiagLogLevel.WARN);

  try {
    const scraped = service.prometheus
      ? new PrometheusExporter({ preventServerStart: true, withoutScopeInfo: true })
      : undefined;
    const sdk = new NodeSDK({
      resource: describe(service),
      // Only OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES: the process detector would export the command line.
      resourceDetectors: [resources.envDetector],
      // An empty list turns a signal off. With no list, the SDK reads the environment.
      spanProcessors: signals.has('TRACES') ? undefined : [],
      metricReaders: metricReaders(scraped, signals.has('METRICS')),
      logRecordProcessors: signals.has('LOGS') ? undefined : [],
    });
    sdk.start();
    let stopping: Promise<void> | undefined;
    return { scrape: scraped?.getMetricsRequestHandler.bind(scraped), shutdown: () => (stopping ??= shutDown(sdk)) };
  } catch (cause) {
    const message = `OpenTelemetry did not start: ${(cause as Error).message}. Check the OTEL_* variables.`;
    throw new SetupError(message, { cause });
  }
}

function metricReaders(scraped: PrometheusExporter | undefined, isPushed: boolean) {
  if (!scraped) return isPushed ? undefined : [];
  return isPushed ? [scraped, ...pushingReaders()] : [scraped];
}

function describe({ serviceName, serviceVersion }: Service) {
  return resources.defaultResource().merge(
    resources.resourceFromAttributes({
      'service.name': serviceName,
      'service.version': serviceVersion,
      'service.instance.id': randomUUID(),
      'process.pid': process.pid,
      'host.name': hostname(),
    }),
  );
}

async function shutDown(sdk: NodeSDK): Promise<void> {
  try {
    await core.callWithTimeout(sdk.shutdown(), SHUTDOWN_TIMEOUT_MS);
  } catch (error) {
    const timedOut = error instanceof core.TimeoutError;
    reportExportFailure(timedOut ? `the collector took nothing within ${SHUTDOWN_TIMEOUT_MS / 1000} s` : error);
  }
}
