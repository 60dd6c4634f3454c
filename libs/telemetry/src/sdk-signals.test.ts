import { expect, test } from 'vitest';
import { exportedSignals } from './sdk-signals.js';

const url = 'http://127.0.0.1:1';

test.each([
  [{}, []],
  [{ OTEL_SERVICE_NAME: 'billing', OTEL_TRACES_EXPORTER: '', OTEL_EXPORTER_OTLP_ENDPOINT: ' ' }, []],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: url }, ['TRACES']],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: url }, ['TRACES']],
  [{ OTEL_TRACES_EXPORTER: 'zipkin' }, ['TRACES']],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_METRICS_EXPORTER: 'otlp' }, ['TRACES', 'METRICS']],
  [{ OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: url }, ['METRICS']],
  [{ OTEL_LOGS_EXPORTER: 'console' }, ['LOGS']],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_TRACES_EXPORTER: 'none' }, []],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_SDK_DISABLED: 'TRUE' }, []],
])('%j exports %j', (env, signals) => {
  expect([...exportedSignals(env)]).toEqual(signals);
});
