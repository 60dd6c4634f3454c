import { createHash } from 'node:crypto';
import {
  AfterInvocationEvent,
  BeforeInvocationEvent,
  BeforeToolsEvent,
  type HookProvider,
  type HookRegistry,
  type InvocationContext,
  type Message,
  MessageAddedEvent,
  type Pending,
  readOptions,
  SetupError,
} from 'hookbus';
import {
  builtIn,
  type ClaimedSession,
  identifyConversation,
  namedAttributes,
  type OwnInvocation,
  type SessionChange,
  sessionBehind,
  withCopies,
} from 'hookbus/internal/contract';
import { retentionSchema } from 'hookbus/internal/setup';
import { isSame, reconcile, toPlainJson } from 'hookbus/internal/values';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { EarlyClaim } from './early-claim.js';

/** Where conversations are kept. `bus.sessions` keeps them in JetStream. */
export interface SessionStore {
  /**
   * Rejects while another invocation holds the conversation. A new one is saved as `owner`'s, and one with any other
   * owner, or with none, should be rejected.
   */
  claim(
    key: { agent: string; sessionId: string; owner?: string; attributes?: Record<string, string> },
    signal: AbortSignal,
  ): Promise<ClaimedSession>;
  /** Only for the option `keep`. From now on, deletes the agent's conversations that are left alone for that long. */
  retain?(rule: { agent: string; keepMs: number }): void;
}

const optionsSchema = z.strictObject({
  store: z.custom<SessionStore>(),
  /** The caller's attributes to store, by which conversations can be listed and erased. By default none. */
  attributes: z.array(z.string().min(1).max(64)).max(16).readonly().default([]),
  /** How long this agent's conversations outlast their last turn, such as `90d`. By default for ever. */
  keep: retentionSchema.optional(),
});

export type SessionManagerOptions = z.input<typeof optionsSchema>;

const RESTORED = 'sessionRestored';
const MAX_REMEMBERED = 100_000;

/** A digest of what one of our agents had before it first met its conversation in a store. */
const ownBeginnings = new WeakMap<object, string>();

/** The same for other hosts, by session id. */
type Beginnings = LRUCache<string, string>;

interface Prepared {
  readonly conversation: object;
  readonly claim: EarlyClaim | undefined;
}

interface Held {
  readonly session: ClaimedSession;
  readonly rememberBeginning: () => void;
  /** Whether the store has the conversation. */
  isStored: boolean;
}

type SavedEvent = BeforeInvocationEvent | MessageAddedEvent | BeforeToolsEvent | AfterInvocationEvent;

/** Keeps conversations in a store, so that any replica can go on with any of them. */
export class SessionManager implements HookProvider {
  readonly name = 'session-manager';
  readonly history = true;
  /** Long enough for the store to elect a leader. */
  readonly timeoutMs = 30_000;
  readonly #options: z.output<typeof optionsSchema>;
  /** Both by invocation. */
  readonly #prepared = new Map<string, Prepared>();
  readonly #sessions = new Map<string, Held>();

  constructor(options: SessionManagerOptions) {
    if (typeof options?.store?.claim !== 'function') {
      throw new SetupError('A SessionManager needs a store: new SessionManager({ store: bus.sessions }).');
    }
    this.#options = readOptions('SessionManager', optionsSchema, options);
    if (options.keep !== undefined && !options.store.retain) {
      throw new SetupError("This store can't delete old conversations. Give it a retain() method, or leave out keep.");
    }
  }

  registerHooks(registry: HookRegistry): void {
    let remembered: Beginnings | undefined;
    // With `max`, room for all would be taken at once.
    const beginnings = () => (remembered ??= new LRUCache({ maxSize: MAX_REMEMBERED, sizeCalculation: () => 1 }));
    const restore = builtIn((event: BeforeInvocationEvent) => this.#restore(event, beginnings), {
      prepare: (invocation) => this.#prepare(invocation),
    });
    const first = (name: string) => ({ name, priority: -Number.MAX_VALUE });
    const last = (name: string) => ({ name, priority: Number.MAX_VALUE });
    registry.addCallback(BeforeInvocationEvent, restore, first('restore'));
    registry.addCallback(BeforeInvocationEvent, this.#saveStart, last('save-start'));
    registry.addCallback(MessageAddedEvent, this.#saveMessage, last('save'));
    registry.addCallback(BeforeToolsEvent, this.#endPause, first('end-pause'));
    // After events run backwards, so this one is last.
    registry.addCallback(AfterInvocationEvent, this.#release, first('release'));
  }

  #prepare({ context, conversation, canStartEarly }: OwnInvocation): () => Promise<void> {
    const claim = canStartEarly ? new EarlyClaim((signal) => this.#claim(context, signal)) : undefined;
    this.#prepared.set(context.invocationId, { conversation, claim });
    return async () => {
      this.#prepared.delete(context.invocationId);
      await claim?.releaseUnlessTaken();
    };
  }

  async #claim({ agent, sessionId, identity: owner, attributes }: InvocationContext, signal: AbortSignal) {
    const { store, attributes: names, keep: keepMs } = this.#options;
    const named = names.length > 0 && { attributes: namedAttributes(attributes, names) };
    const claimed = await store.claim({ agent, sessionId, ...(owner && { owner }), ...named }, signal);
    // Only now, or the first pruning could make this very conversation busy.
    if (keepMs) store.retain?.({ agent, keepMs });
    return claimed;
  }

  async #restore(event: BeforeInvocationEvent, beginnings: () => Beginnings): Promise<void> {
    const { context, signal } = event;
    const { sessionId, invocationId, identity: owner } = context;
    const own = this.#prepared.get(invocationId);
    const claimed = await (own?.claim?.take(signal) ?? this.#claim(context, signal));
    if (signal.aborted) return claimed.release();
    if (claimed.owner !== owner) {
      await claimed.release();
      throw new Error("The store does not show this caller as the conversation's owner. Its claim() must keep owners.");
    }
    const caching = sessionBehind(claimed);
    if (caching) identifyConversation(context, caching.identity);
    // Other hosts and other stores may edit what they hold, which must not reach the store's cache or the engine.
    const session = caching ? (own ? caching : claimed) : withCopies(claimed);

    const earlier = own ? ownBeginnings.get(own.conversation) : beginnings().get(sessionId);
    const beginning = earlier ?? digest(event);
    const rememberBeginning = () =>
      own ? ownBeginnings.set(own.conversation, beginning) : beginnings().set(sessionId, beginning);
    const held = { session, rememberBeginning, isStored: false };
    this.#sessions.set(invocationId, held);

    const { history } = session;
    held.isStored = Boolean(history);
    // Anything else that the agent holds is left over from a conversation that has been deleted.
    if (history || (earlier && earlier !== digest(event))) {
      event.history = (session === caching ? (history ?? []) : reconcile(event.history, history ?? [])) as Message[];
      event.conversationState = session.state ?? {};
    }
    if (owner) event.notes.sessionOwner = owner;
    event.pending = session.pending;
    // A hook's writes stand or fall together, so this note proves that the history was really restored.
    event.notes[RESTORED] = true;
  }

  /** Starting messages are stored before a conversation manager can trim them. */
  readonly #saveStart = builtIn(
    async (event: BeforeInvocationEvent) => {
      const held = this.#held(event);
      if (!held.isStored && event.history.length > 0) await save(held, event);
    },
    {
      isIdle: ({ history }: BeforeInvocationEvent, { invocationId }) => {
        const held = this.#sessions.get(invocationId);
        return held !== undefined && (held.isStored || history.length === 0);
      },
    },
  );

  readonly #saveMessage = builtIn((event: MessageAddedEvent) =>
    save(this.#held(event), event, { added: event.message as Message }),
  );

  /** An approval is used up before its tool starts, so that after a crash it can't run the tool again. */
  readonly #endPause = builtIn(
    async (event: BeforeToolsEvent) => {
      const held = this.#held(event);
      if (held.session.pending) await save(held, event);
    },
    {
      isIdle: (_event, { invocationId }) => {
        const held = this.#sessions.get(invocationId);
        return held !== undefined && !held.session.pending;
      },
    },
  );

  readonly #release = builtIn(async (event: AfterInvocationEvent) => {
    const held = this.#sessions.get(event.context.invocationId);
    if (!held) return;
    this.#sessions.delete(event.context.invocationId);
    if (held.isStored) held.rememberBeginning();
    try {
      // A new conversation is first stored with its first message, which a refused prompt never becomes.
      if (held.isStored && event.notes[RESTORED] && event.error?.code !== 'agent_lost') {
        await save(held, event, { pending: event.pending as Pending | undefined });
      }
    } finally {
      await held.session.release();
    }
  });

  #held({ context }: SavedEvent): Held {
    const held = this.#sessions.get(context.invocationId);
    if (!held) throw new Error('This process did not restore the conversation, so it may not write it.');
    return held;
  }
}

async function save(held: Held, event: SavedEvent, more?: Partial<SessionChange>): Promise<void> {
  const { history, conversationState: state, signal } = event;
  const hasState = Object.keys(state).length > 0;
  await held.session.save({ history: history as Message[], ...(hasState && { state }), ...more }, signal);
  held.isStored = true;
  if (!isSame(state, held.session.state ?? {})) {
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
