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

/** Where conversations are kept. `bus.sessions` keeps them in JetStream. */
export interface SessionStore {
  /** Rejects while another invocation holds the conversation. */
  claim(key: { agent: string; sessionId: string }, signal: AbortSignal): Promise<ClaimedSession>;
}

export interface SessionChange {
  readonly history: readonly Message[];
  readonly pending?: Pending | undefined;
  /** The message that the conversation has just gained, before any hook edited the history. */
  readonly added?: Message;
}

export interface ClaimedSession {
  /** As last saved. Missing for a conversation that is new. */
  readonly history: Message[] | undefined;
  readonly pending: Pending | undefined;
  /** Resolves once the change is safe. Rejects if the claim was lost. */
  save(change: SessionChange, signal: AbortSignal): Promise<void>;
  release(): Promise<void>;
}

const FIRST = -Number.MAX_VALUE;
const LAST = Number.MAX_VALUE;
const RESTORED = 'sessionRestored';

/** Keeps conversations in a store, so that any replica can go on with any of them. */
export class SessionManager implements HookProvider {
  readonly name = 'session-manager';
  readonly history = true;
  /** Long enough for the store to elect a leader. */
  readonly timeoutMs = 30_000;
  readonly #store: SessionStore;
  /** By invocation. */
  readonly #sessions = new Map<string, ClaimedSession>();

  constructor(options: { store: SessionStore }) {
    if (typeof options?.store?.claim !== 'function') {
      throw new SetupError('A SessionManager needs a store: new SessionManager({ store: bus.sessions }).');
    }
    this.#store = options.store;
  }

  registerHooks(registry: HookRegistry): void {
    registry.addCallback(BeforeInvocationEvent, (event) => this.#restore(event), { name: 'restore', priority: FIRST });
    registry.addCallback(MessageAddedEvent, (event) => this.#save(event), { name: 'save', priority: LAST });
    registry.addCallback(BeforeToolsEvent, (event) => this.#endPause(event), { name: 'end-pause', priority: FIRST });
    // After events run backwards, so this one is last.
    registry.addCallback(AfterInvocationEvent, (event) => this.#release(event), { name: 'release', priority: FIRST });
  }

  async #restore(event: BeforeInvocationEvent): Promise<void> {
    const { agent, sessionId, invocationId } = event.context;
    const session = await this.#store.claim({ agent, sessionId }, event.signal);
    if (event.signal.aborted) return session.release();
    this.#sessions.set(invocationId, session);
    event.history = session.history ?? event.history;
    event.pending = session.pending;
    // A hook's writes stand or fall together, so this note proves that the history was really restored.
    event.notes[RESTORED] = true;
  }

  async #save({ context, history, message, signal }: MessageAddedEvent): Promise<void> {
    await this.#claimed(context.invocationId).save({ history, added: message as Message }, signal);
  }

  /** An approval is used up before its tool starts, so that after a crash it can't run the tool again. */
  async #endPause(event: BeforeToolsEvent): Promise<void> {
    const session = this.#claimed(event.context.invocationId);
    if (session.pending) await session.save({ history: event.history as Message[] }, event.signal);
  }

  async #release(event: AfterInvocationEvent): Promise<void> {
    const { invocationId } = event.context;
    const session = this.#sessions.get(invocationId);
    this.#sessions.delete(invocationId);
    try {
      // A new conversation is first stored with its first message, which a refused prompt never becomes.
      if (session?.history && event.notes[RESTORED] && event.error?.code !== 'agent_lost') {
        await session.save({ history: event.history, pending: event.pending } as SessionChange, event.signal);
      }
    } finally {
      await session?.release();
    }
  }

  #claimed(invocationId: string): ClaimedSession {
    const session = this.#sessions.get(invocationId);
    if (!session) throw new Error('This process did not restore the conversation, so it may not write it.');
    return session;
  }
}
