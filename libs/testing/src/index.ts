export { ScriptedModel } from 'hookbus/models';
export type { EventInput } from './fire/event-input.js';
export { type FireResult, fire } from './fire/fire.js';
export type { FireOptions } from './fire/options.js';
export { freePort } from './free-port.js';
export { findNatsServer } from './nats/find-server.js';
export { type LocalNats, type NatsOptions, startNats } from './nats/start-nats.js';
export type { CollectedSpan } from './spans/otlp-json.js';
export { type SpanCollector, startSpanCollector } from './spans/span-collector.js';
