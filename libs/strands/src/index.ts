/** `hookbus/strands`: the same hooks, for an agent of `@strands-agents/sdk`. */

export { cancelledBy } from './cancelled-by.js';
export type { Caller, HookbusPluginOptions } from './options.js';
export type { Question } from './pause.js';
export { hookbusPlugin } from './plugin.js';
