import type { Message } from 'hookbus';
import type { Entry } from '../journal.js';
import type { CallKind } from '../order.js';

/** What the client saw of one invocation. Times are in ms since 1970. */
export interface Receipt {
  readonly order: string;
  readonly calls: readonly CallKind[];
  readonly sessionId: string;
  readonly agent: string;
  readonly startedAt: number;
  readonly endedAt: number;
  /** The calls whose results it was sent. */
  readonly results: readonly string[];
  readonly answer?: string | undefined;
  readonly failure?: { readonly code: string; readonly message?: string } | undefined;
}

export interface Period {
  readonly from: number;
  readonly to: number;
}

export interface StoredConversation {
  readonly transcript: readonly Message[];
  readonly history: readonly Message[];
}

/** All that the checker knows of a run. */
export interface Evidence {
  readonly receipts: readonly Receipt[];
  readonly entries: readonly Entry[];
  /** By session id. One that couldn't be read has the reason in its place. */
  readonly conversations: ReadonlyMap<string, StoredConversation | string>;
  readonly killed: ReadonlySet<string>;
  readonly crashed: readonly string[];
  /** When only the policy's second version was running. */
  readonly strictPeriods: readonly Period[];
  /** What invocations stored that began in these periods was wiped before anyone looked. */
  readonly wipedPeriods: readonly Period[];
  /** What the run waited for in vain. */
  readonly stalls: readonly string[];
}

export interface Violation {
  readonly rule:
    | 'refused call ran'
    | 'unjudged call ran'
    | 'tool ran twice'
    | 'unpaired Before'
    | 'message lost'
    | 'observation lost'
    | 'invalid conversation'
    | 'hung'
    | 'crashed';
  readonly detail: string;
}

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    groups.set(keyOf(item), group);
    group.push(item);
  }
  return groups;
}
