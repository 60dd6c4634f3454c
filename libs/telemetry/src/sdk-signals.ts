const SIGNALS = ['TRACES', 'METRICS', 'LOGS'] as const;

export type Signal = (typeof SIGNALS)[number];

/** The signals that the environment asks for. Left to itself, the SDK would send all three to localhost. */
export function exportedSignals(env: NodeJS.ProcessEnv): ReadonlySet<Signal> {
  const setting = (name: string) => env[`OTEL_${name}`]?.trim();

  function isExported(signal: Signal): boolean {
    const exporter = setting(`${signal}_EXPORTER`);
    if (exporter) return exporter !== 'none';
    if (setting(`EXPORTER_OTLP_${signal}_ENDPOINT`)) return true;
    // The shared endpoint is often Jaeger's, which takes only traces.
    return signal === 'TRACES' && Boolean(setting('EXPORTER_OTLP_ENDPOINT'));
  }

  return new Set(isSdkDisabled(env) ? [] : SIGNALS.filter(isExported));
}

export function isSdkDisabled(env: NodeJS.ProcessEnv): boolean {
  return env.OTEL_SDK_DISABLED?.trim().toLowerCase() === 'true';
}
