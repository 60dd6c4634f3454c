/** `hookbus/internal/local/nats`: finds a nats-server, and runs it on this machine. */

export { freePort } from '../free-port.js';
export { findNatsServer } from './find-server.js';
export { type LocalNats, type NatsOptions, startNats } from './start-nats.js';
