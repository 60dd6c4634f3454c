import { createHash } from 'node:crypto';
import {
  AfterInvocationEvent,
  BeforeInvocationEvent,
  BeforeToolsEvent,
  type HookProvider,
  type HookRegistry,
  type Message,
  MessageAddedEvent,
  type Pending,
  SetupError,
} from 'hookbus';
import { type Fields, isSame, toPlainJson } from 'hookbus/internal/values';
import { LRUCache } from 'lru-cache';

/** Where conversations are kept. `bus.sessions` keeps them in JetStream. */
export interface SessionStore {
  /**
   * Rejects while another invocation holds the conversation. A new one is saved as `owner`'s, and one with any other
   * owner, or with none, should be rejected.
   */
  claim(key: { agent: string; sessionId: string; owner?: string }, signal: AbortSignal): Promise<ClaimedSession>;
}

export interface SessionChange {
  readonly history: readonly Message[];
  readonly pending?: Pending | undefined;
  /** The hooks' `conversationState`, unless it is empty. Save it together with the history, or not at all. */
  readonly state?: Fields | undefined;
  /** The message that the conversation has just gained, before any hook edited the history. */
  readonly added?: Message;
}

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

const RESTORED = 'sessionRestored';
const MAX_REMEMBERED = 100_000;

/** By session id, a digest of what an agent had before it first met its conversation in the store. */
type Beginnings = LRUCache<string, string>;

interface Held {
  readonly session: ClaimedSession;
  readonly beginning: string;
}

/** Keeps conversations in a store, so that any replica can go on with any of them. */
export class SessionManager implements HookProvider {
  readonly name = 'session-manager';
  readonly history = true;
  /** Long enough for the store to elect a leader. */
  readonly timeoutMs = 30_000;
  readonly #store: SessionStore;
  /** By invocation. */
  readonly #sessions = new Map<string, Held>();

  constructor(options: { store: SessionStore }) {
    if (typeof options?.store?.claim !== 'function') {
      throw new SetupError('A SessionManager needs a store: new SessionManager({ store: bus.sessions }).');
    }
    this.#store = options.store;
  }

  registerHooks(registry: HookRegistry): void {
    // An agent's forks share its hooks, so there may be any number. With `max`, room for all would be taken at once.
    const beginnings: Beginnings = new LRUCache({ maxSize: MAX_REMEMBERED, sizeCalculation: () => 1 });
    const first = (name: string) => ({ name, priority: -Number.MAX_VALUE });
    const last = (name: string) => ({ name, priority: Number.MAX_VALUE });
    registry.addCallback(BeforeInvocationEvent, (event) => this.#restore(event, beginnings), first('restore'));
    registry.addCallback(BeforeInvocationEvent, (event) => this.#saveStart(event), last('save-start'));
    registry.addCallback(MessageAddedEvent, (event) => this.#save(event), last('save'));
    registry.addCallback(BeforeToolsEvent, (event) => this.#endPause(event), first('end-pause'));
    // After events run backwards, so this one is last.
    registry.addCallback(AfterInvocationEvent, (event) => this.#release(event, beginnings), first('release'));
  }

  async #restore(event: BeforeInvocationEvent, beginnings: Beginnings): Promise<void> {
    const { agent, sessionId, invocationId, identity: owner } = event.context;
    const session = await this.#store.claim({ agent, sessionId, ...(owner && { owner }) }, event.signal);
    if (event.signal.aborted) return session.release();
    if (session.owner !== owner) {
      await session.release();
      throw new Error("The store does not show this caller as the conversation's owner. Its claim() must keep owners.");
    }
    const beginning = beginnings.get(sessionId) ?? digest(event);
    this.#sessions.set(invocationId, { session, beginning });
    // Anything else that the agent holds is left over from a conversation that has been deleted.
    if (session.history || digest(event) !== beginning) {
      event.history = session.history ?? [];
      event.conversationState = session.state ?? {};
    }
    if (owner) event.notes.sessionOwner = owner;
    event.pending = session.pending;
    // A hook's writes stand or fall together, so this note proves that the history was really restored.
    event.notes[RESTORED] = true;
  }

  /** Starting messages are stored before a conversation manager can trim them. */
  async #saveStart(event: BeforeInvocationEvent): Promise<void> {
    const session = this.#claimed(event.context.invocationId);
    if (!session.history && event.history.length > 0) await save(session, event);
  }

  async #save(event: MessageAddedEvent): Promise<void> {
    await save(this.#claimed(event.context.invocationId), event, { added: event.message as Message });
  }

  /** An approval is used up before its tool starts, so that after a crash it can't run the tool again. */
  async #endPause(event: BeforeToolsEvent): Promise<void> {
    const session = this.#claimed(event.context.invocationId);
    if (session.pending) await save(session, event);
  }

  async #release(event: AfterInvocationEvent, beginnings: Beginnings): Promise<void> {
    const { invocationId, sessionId } = event.context;
    const held = this.#sessions.get(invocationId);
    if (!held) return;
    const { session, beginning } = held;
    this.#sessions.delete(invocationId);
    if (session.history) beginnings.set(sessionId, beginning);
    try {
      // A new conversation is first stored with its first message, which a refused prompt never becomes.
      if (session.history && event.notes[RESTORED] && event.error?.code !== 'agent_lost') {
        await save(session, event, { pending: event.pending as Pending | undefined });
      }
    } finally {
      await session.release();
    }
  }

  #claimed(invocationId: string): ClaimedSession {
    const session = this.#sessions.get(invocationId)?.session;
    if (!session) throw new Error('This process did not restore the conversation, so it may not write it.');
    return session;
  }
}

type SavedEvent = BeforeInvocationEvent | MessageAddedEvent | BeforeToolsEvent | AfterInvocationEvent;

async function save(session: ClaimedSession, event: SavedEvent, more?: Partial<SessionChange>): Promise<void> {
  const { history, conversationState: state, signal } = event;
  const hasState = Object.keys(state).length > 0;
  await session.save({ history: history as Message[], ...(hasState && { state }), ...more }, signal);
  if (!isSame(state, session.state ?? {})) {
    throw new Error(
      "The store did not keep the conversation's state. Its save() must store `state`, and a claimed session must show it as last saved.",
    );
  }
}

function digest({ history, conversationState }: BeforeInvocationEvent): string {
  return createHash('sha256')
    .update(toPlainJson([history, conversationState]))
    .digest('base64');
}
