/** `hookbus/internal/stack`: a private NATS with workers and an agent, reloaded as their files are saved. */

export type { Output } from './child.js';
export { Reloader } from './reloader.js';
export { Stack, type Started } from './stack.js';
export { watchSources } from './watch-sources.js';
