import type { ConversationIdentity } from './conversation-identity.js';
import { copy, type Fields } from './data/value.js';
import type { Message } from './events/messages.js';
import type { Pending } from './events/results.js';

/** Where a `SessionManager` meets its store. */

export interface SessionChange {
  readonly history: readonly Message[];
  readonly pending?: Pending | undefined;
  /** The hooks' `conversationState`, unless it is empty. Save it together with the history, or not at all. */
  readonly state?: Fields | undefined;
  /** The message that the conversation has just gained, before any hook edited the history. */
  readonly added?: Message | undefined;
}

/** A conversation that one invocation may write. */
export interface ClaimedSession {
  /** As saved, or as claimed if the conversation is new. */
  readonly owner?: string | undefined;
  /** As last saved. Missing for a conversation that is new. */
  readonly history: Message[] | undefined;
  readonly pending: Pending | undefined;
  /** As last saved. */
  readonly state?: Fields | undefined;
  /** Resolves once the change is safe. Rejects if the claim was lost. */
  save(change: SessionChange, signal: AbortSignal): Promise<void>;
  release(): Promise<void>;
}

/** It keeps the values that it is given, and hands them out again, so nobody who has one may edit it. */
export interface CachingSession extends ClaimedSession {
  readonly identity: ConversationIdentity;
}

const behindCopies = new WeakMap<ClaimedSession, CachingSession>();

/** The same session, but that the two sides share no value, so either may keep or edit what it has. */
export function withCopies(session: ClaimedSession): ClaimedSession {
  return {
    owner: session.owner,
    get history() {
      return copy(session.history);
    },
    get pending() {
      return copy(session.pending);
    },
    get state() {
      return copy(session.state);
    },
    save: async (change, signal) => session.save(copy(change), signal),
    release: () => session.release(),
  };
}

/** What anyone may be given. A store that wraps the result in its own session is never passed by. */
export function lendSession(session: CachingSession): ClaimedSession {
  const lent = withCopies(session);
  behindCopies.set(lent, session);
  return lent;
}

/** The session that `lendSession` made this one from, if it did. */
export function sessionBehind(lent: ClaimedSession): CachingSession | undefined {
  return behindCopies.get(lent);
}
