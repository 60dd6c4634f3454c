import type { Message } from 'hookbus';
import { type Entry, entriesOf } from '../journal.js';
import { type CallKind, callId } from '../order.js';
import type { Release } from '../release.js';

/** What the client saw of one invocation. Times are in ms since 1970. */
export interface Receipt {
  readonly order: string;
  readonly calls: readonly CallKind[];
  /** Missing if the agent stores nothing and consults only the policy. */
  readonly sessionId?: string | undefined;
  /** Whether this was a manager's answer to the order's pause, and not its prompt. */
  readonly resumed?: boolean;
  readonly agent: string;
  readonly startedAt: number;
  readonly endedAt: number;
  /** Each message that it was sent, and the error with its metadata, in JSON. */
  readonly received: string;
  /** The pieces of text that it was sent. A reset is `null`. */
  readonly pieces: readonly (string | null)[];
  /** The text of its result. */
  readonly answer?: string | undefined;
  /** The calls whose results it was sent. */
  readonly results: readonly string[];
  /** If it paused, what it asked about which call. */
  readonly questions?: readonly { readonly id: string; readonly call: string }[] | undefined;
  readonly failure?: { readonly code: string; readonly message?: string } | undefined;
}

export interface Period {
  readonly from: number;
  readonly to: number;
}

/** A release became current at some moment of this period. */
export interface Promotion extends Period {
  readonly release: Release;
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
  /** Oldest first, as the run made them. The catalog's own record plays no part. */
  readonly promotions: readonly Promotion[];
  /** What invocations stored that began in these periods was wiped before anyone looked. */
  readonly wipedPeriods: readonly Period[];
  /** What the run waited for in vain. */
  readonly stalls: readonly string[];
  /** The operator's commands that had to work and didn't. */
  readonly failedCommands: readonly string[];
}

export interface Violation {
  readonly rule:
    | 'refused call ran'
    | 'unjudged call ran'
    | 'wrong release judged'
    | 'unapproved call ran'
    | 'approval ignored'
    | 'wrong caller'
    | 'tool ran twice'
    | 'hook spread'
    | 'unpaired Before'
    | 'secret leaked'
    | 'text lost or repeated'
    | 'message lost'
    | 'observation lost'
    | 'invalid conversation'
    | 'command failed'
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

/** The receipts of each stored conversation, by session id. */
export function byConversation(receipts: readonly Receipt[]): Map<string, Receipt[]> {
  const stored = receipts.filter(({ sessionId }) => sessionId !== undefined);
  return groupBy(stored, ({ sessionId }) => sessionId as string);
}

/** By invocation id. The client never learns that id, so this goes by when the agent began the invocation. */
export function byInvocation({ receipts, entries }: Pick<Evidence, 'receipts' | 'entries'>): Map<string, Receipt> {
  const byOrder = groupBy(receipts, ({ order }) => order);
  const found = new Map<string, Receipt>();
  for (const { event, order, invocation, at } of entriesOf(entries, 'fired')) {
    const receipt = event === 'BeforeInvocation' && byOrder.get(order)?.findLast(({ startedAt }) => startedAt <= at);
    if (receipt) found.set(invocation, receipt);
  }
  return found;
}

/** The ids of the order's calls that are of these kinds. */
export function callsOf({ order, calls }: Receipt, ...kinds: CallKind[]): string[] {
  return calls.flatMap((kind, index) => (kinds.includes(kind) ? callId(order, index) : []));
}
