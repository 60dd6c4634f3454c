/** `hookbus/telemetry`: the spans. It uses only the OpenTelemetry API, so without an SDK it records nothing. */

export { traceInvocation, traceModelCall, traceToolRun } from './agent-spans.js';
export { currentTrace, type TraceCarrier, traceServedHook } from './hook-spans.js';
