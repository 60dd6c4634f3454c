/**
 * What the policy makes of a tool call. It refuses `forbidden`, which is also what the ledger rewrites `disguised` to.
 * Only its second version refuses `risky`.
 */
export type CallKind = 'plain' | 'forbidden' | 'disguised' | 'risky';

/** One invocation. It travels as the prompt, in JSON, and tells the model what to do. */
export interface Order {
  readonly id: string;
  readonly calls: readonly CallKind[];
  /** How long each tool runs. */
  readonly toolMs: number;
  readonly padding?: string;
}

export function callId(order: string, index: number): string {
  return `${order}-${index}`;
}

export function answerTo(order: string): string {
  return `Done with ${order}`;
}
