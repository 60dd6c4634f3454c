/**
 * What the policy makes of a tool call. It refuses `forbidden`, which is also what the ledger rewrites `disguised` to.
 * Only a strict release refuses `risky`. It asks a manager about `approved` and `declined`, who answers as they say.
 */
export type CallKind = 'plain' | 'forbidden' | 'disguised' | 'risky' | 'approved' | 'declined';

/** One prompt. It travels in JSON, and tells the model what to do. */
export interface Order {
  readonly id: string;
  readonly calls: readonly CallKind[];
  /** How long each tool runs. */
  readonly toolMs: number;
  readonly padding?: string;
  /** The calls make this service block its thread, in whichever replica gets them. */
  readonly blocks?: { readonly service: 'policy' | 'ledger'; readonly ms: number };
}

export function callId(order: string, index: number): string {
  return `${order}-${index}`;
}
