import { exportedSignals } from './sdk-signals.js';

export interface TelemetryOptions {
  /** `OTEL_SERVICE_NAME` overrides it. */
  readonly serviceName: string;
  readonly serviceVersion?: string;
}

export interface Telemetry {
  /**
   * Exports what is left. It never rejects, and gives up after 2 s. The SDK can't cancel an export, and one to a dead
   * collector keeps the event loop busy, so follow this with `process.exit()`.
   */
  shutdown(): Promise<void>;
}

/** Sets up OpenTelemetry for this process, from the standard `OTEL_*` variables. With none set it does nothing. */
export async function startTelemetry(options: TelemetryOptions): Promise<Telemetry> {
  const signals = exportedSignals(process.env);
  if (signals.size === 0) return { shutdown: () => Promise.resolve() };

  // The SDK is slow to load and large, and most processes export nothing.
  const { startSdk } = await import('./sdk-start.js');
  return startSdk(options, signals);
}
