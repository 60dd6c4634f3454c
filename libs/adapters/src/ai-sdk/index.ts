/** `hookbus/ai-sdk`: the same hooks, for `generateText`, `streamText` and `ToolLoopAgent` of Vercel's AI SDK. */

export type { GuardedAgent } from './agent.js';
export { AiSdkHost, type AiSdkHostOptions } from './host.js';
export { type Outcome, outcomeOf } from './outcome.js';
export type { Caller } from './run.js';
