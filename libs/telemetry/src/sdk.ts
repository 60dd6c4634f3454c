import type { RequestListener } from 'node:http';
import { exportedSignals, isSdkDisabled } from './sdk-signals.js';

export interface TelemetryOptions {
  /** `OTEL_SERVICE_NAME` overrides it. */
  readonly serviceName: string;
  readonly serviceVersion?: string;
  /** Also keeps metrics for `scrape`, whatever else is exported. */
  readonly prometheus?: boolean;
}

export interface Telemetry {
  /** Answers an HTTP request with the metrics. It needs `prometheus`, and `OTEL_SDK_DISABLED` takes it away. */
  readonly scrape?: RequestListener;
  /**
   * Exports what is left. It never rejects, and gives up after 2 s. The SDK can't cancel an export, and one to a dead
   * collector keeps the event loop busy, so follow this with `process.exit()`.
   */
  shutdown(): Promise<void>;
}

/** Sets up OpenTelemetry for this process, from the standard `OTEL_*` variables. With none set it does nothing. */
export async function startTelemetry(options: TelemetryOptions): Promise<Telemetry> {
  const signals = exportedSignals(process.env);
  const prometheus = Boolean(options.prometheus) && !isSdkDisabled(process.env);
  if (signals.size === 0 && !prometheus) return { shutdown: () => Promise.resolve() };

  // The SDK is slow to load and large, and most processes export nothing.
  const { startSdk } = await import('./sdk-start.js');
  return startSdk({ ...options, prometheus }, signals);
}
