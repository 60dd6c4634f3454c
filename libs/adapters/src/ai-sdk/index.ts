/** `hookbus/ai-sdk`: the same hooks, for `generateText` and `streamText` of Vercel's AI SDK. */

export { AiSdkHost, type AiSdkHostOptions } from './host.js';
export { type Outcome, outcomeOf } from './outcome.js';
export type { Caller } from './run.js';
