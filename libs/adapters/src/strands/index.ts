/** `hookbus/strands`: the same hooks, for an agent of `@strands-agents/sdk`. */

export type { Caller } from './caller.js';
export { cancelledBy } from './cancelled-by.js';
export type { Question } from './pause.js';
export { type HookbusPluginOptions, hookbusPlugin } from './plugin.js';
