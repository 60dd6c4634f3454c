/** `hookbus/internal/lifecycle`: how a process starts, reports its health, fails and stops. */

export { messageOf, runMain } from './failure.js';
export { DEFAULT_HEALTH_HOST, type HealthFlags, startHealthServer } from './health-server.js';
export { exit, leaveWithParent, serveUntilStopped, stopSignal } from './lifecycle.js';
