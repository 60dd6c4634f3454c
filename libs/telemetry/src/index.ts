/** `hookbus/telemetry`: the spans and metrics. It uses only the OpenTelemetry API, so without an SDK it records nothing. */

export { traceInvocation, traceModelCall, traceRepair, traceToolRun } from './agent-spans.js';
export { currentTrace, type TraceCarrier, traceServedHook } from './hook-spans.js';
export { meterWorker } from './worker-metrics.js';
