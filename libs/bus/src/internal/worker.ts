/** `hookbus/internal/bus/worker`: the worker's side of the bus. */

export type { Logger } from '../worker/log.js';
export type { WorkerOptions } from '../worker/options.js';
export { type Build, serveBuilds, serveHooks } from '../worker/serve-hooks.js';
export { Worker } from '../worker/worker.js';
