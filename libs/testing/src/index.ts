/** `hookbus/testing`: fires events at hooks, and runs the real parts that a test needs. */

export { findNatsServer, freePort, type LocalNats, type NatsOptions, startNats } from 'hookbus/internal/local/nats';
export { type CollectedSpan, type SpanCollector, startSpanCollector } from 'hookbus/internal/local/spans';
export { ScriptedModel } from 'hookbus/models';
export type { EventInput } from './fire/event-input.js';
export { type FireResult, fire } from './fire/fire.js';
export { fireEverySplit, fireStream, type StreamInput, type StreamResult } from './fire/fire-stream.js';
export type { FireOptions, StreamOptions } from './fire/options.js';
