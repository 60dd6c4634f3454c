import { type InvocationContext, SetupError } from 'hookbus';
import { type Agent, SessionManager } from 'hookbus/agent';
import type { Bus, SessionKey, Sessions } from 'hookbus/bus';
import type { HookSource } from 'hookbus/internal/contract';
import { Refusal } from 'hookbus/internal/serving';
import { retentionSchema } from 'hookbus/internal/setup';
import type { AgentTemplate } from './definition.js';
import { ownerCheck } from './security/owner-check.js';

interface StorageOptions {
  readonly bus?: Bus;
  readonly sessions?: boolean;
  readonly sessionAttributes?: readonly string[];
  readonly keepSessions?: string;
}

/** Ties each request's agent to the service's bus and storage. */
export class Conversations {
  readonly agentName: string;
  /** Whether a conversation outlasts its call. */
  readonly stored: boolean;

  readonly #template: AgentTemplate;
  readonly #bus: (HookSource & Partial<Pick<Bus, 'sessions' | 'connected'>>) | undefined;
  readonly #store: Sessions | undefined;
  readonly #attributes: readonly string[] | undefined;

  constructor(template: AgentTemplate, { bus, sessions, sessionAttributes, keepSessions }: StorageOptions) {
    if (bus && template.bus && bus !== template.bus) {
      throw new SetupError(
        "The agent has its own bus, and was given another. One's guards would be skipped: drop one.",
      );
    }
    if (sessions === false && template.managesSessions) {
      throw new SetupError('Sessions are turned off, but the agent has its own session-manager. Drop one of the two.');
    }
    this.agentName = template.name;
    this.#template = template;
    this.#bus = bus ?? template.bus;
    this.#store = sessions === false ? undefined : this.#bus?.sessions;
    this.stored = this.#store !== undefined || template.managesSessions;
    if (sessions && !this.stored) throw new SetupError('Sessions are stored in NATS. Pass a bus, or turn them off.');
    this.#attributes = sessionAttributes;
    if (sessionAttributes === undefined && keepSessions === undefined) return;
    if (!this.#store || template.managesSessions) {
      throw new SetupError(
        "Session attributes and retention are for conversations that the service stores. Drop them, or give them to the agent's own SessionManager.",
      );
    }
    if (keepSessions) this.#store.retain({ agent: this.agentName, keepMs: retentionSchema.parse(keepSessions) });
  }

  /** False while NATS is away. */
  get reachable(): boolean {
    return this.#bus?.connected ?? true;
  }

  /** Refuses the call if there is no store to read. */
  get store(): Sessions {
    this.requireStorage();
    if (this.#store) return this.#store;
    const message = "This agent's own session-manager keeps its conversations outside the bus. Look in its store.";
    throw new Refusal('own_store', message);
  }

  requireStorage(): void {
    if (this.stored) return;
    const message =
      'This agent stores no conversations. Name no session, or start the agent with NATS and without --no-sessions.';
    throw new Refusal('no_sessions', message);
  }

  keyOf(sessionId: string): SessionKey {
    return { agent: this.agentName, sessionId };
  }

  /** `onStart` is called inside the invocation's span. */
  async open(
    sessionId: string,
    owner: string | undefined,
    onStart: (context: InvocationContext) => void,
  ): Promise<Agent> {
    const bus: HookSource = {
      inner: this.#bus,
      open: async (context, signal) => {
        if (!context.ancestors) onStart(context);
        return this.#bus ? this.#bus.open(context, signal) : { hooks: [], close: async () => {} };
      },
    };
    const agent = (await this.#template.agentFor(sessionId)).fork({ sessionId, bus });
    if (owner && this.#template.managesSessions) agent.hooks.addHook(ownerCheck(owner));
    if (this.#store && !this.#template.managesSessions) {
      agent.hooks.addHook(new SessionManager({ store: this.#store, attributes: this.#attributes }));
    }
    return agent;
  }
}
