import type { InvocationResult } from 'hookbus';
import type { Progress } from 'hookbus/host';

/** What `agent.stream()` yields. The result is always the last. */
export type StreamEvent = Progress | { type: 'result'; result: InvocationResult };
