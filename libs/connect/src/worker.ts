/** `hookbus/internal/worker`: the part of `hookbus/bus` that serves hooks. Without the rest, a worker starts sooner. */

export { withEnvironment } from 'hookbus/internal/bus/connection';
export { serveBuilds, serveHooks } from 'hookbus/internal/bus/worker';
