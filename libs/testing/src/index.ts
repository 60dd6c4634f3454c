export { freePort } from './free-port.js';
export { findNatsServer } from './nats/find-server.js';
export { type LocalNats, type NatsOptions, startNats } from './nats/start-nats.js';
