import type { SessionKey, SessionSummary } from 'hookbus/bus';
import type { Caller } from 'hookbus/internal/serving';
import { Refusal } from 'hookbus/internal/serving';
import type { Conversations } from '../conversations.js';
import type { Approvers } from '../security/approvers.js';
import type * as api from './api.js';
import { toQuestion } from './events.js';
import type { Invocations } from './invocations.js';
import { readSessionId } from './requests.js';

const DEFAULT_PAGE_SIZE = 100;
const MAX_PAGE_SIZE = 1000;

/** `GetSession`, `ListSessions` and `DeleteSession`. They reach only this agent's conversations with the caller. */
export class StoredSessions {
  constructor(
    private readonly conversations: Conversations,
    private readonly invocations: Invocations,
    private readonly approvers: Approvers,
  ) {}

  readonly get = async (
    { sessionId, omitTranscript }: api.GetSessionRequest,
    { identity, signal, outbox }: Caller<api.SessionPart>,
  ): Promise<void> => {
    const { store } = this.conversations;
    const key = this.#key(sessionId);
    const summary = this.approvers.includes(identity) ? await store.summary(key) : undefined;
    const asApprover = summary !== undefined && this.approvers.mayAnswer(identity, summary);
    const session = await store.get(key, { owner: asApprover ? summary.owner : identity });
    if (!session) throw this.#notFound();
    outbox.send({ type: 'session', session: toSession(session) });
    for (const interrupt of session.interrupts) {
      outbox.send({ type: 'interrupt', interrupt: toQuestion(interrupt, session.history.at(-1)) });
    }
    for (const message of omitTranscript || asApprover ? [] : session.transcript) {
      await outbox.flush();
      signal.throwIfAborted();
      outbox.send({ type: 'message', message });
    }
  };

  readonly list = async (
    { pageSize, pageToken, pausedOnly }: api.ListSessionsRequest,
    { identity, outbox }: Caller<api.SessionPage>,
  ): Promise<void> => {
    const { store, agentName: agent } = this.conversations;
    if (pageToken !== '' && !pageToken.startsWith(`${agent}.`)) {
      const message = "The page token is not one of this agent's. Pass the one that the last page gave, or none.";
      throw new Refusal('invalid_input', message);
    }
    const page = await store.list({
      agent,
      pageSize: Math.min(pageSize || DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE),
      pageToken,
      pausedOnly,
      filter: (session) => session.owner === identity || this.approvers.mayAnswer(identity, session),
    });
    const { sessions, nextPageToken = '', unreadable } = page;
    outbox.send({ sessions: sessions.map(toSession), nextPageToken, unreadable });
  };

  readonly delete = async ({ sessionId }: api.DeleteSessionRequest, { identity }: Caller<never>): Promise<void> => {
    await this.invocations.abandonedEnd(sessionId);
    if (!(await this.conversations.store.delete(this.#key(sessionId), { owner: identity }))) throw this.#notFound();
  };

  #key(sessionId: string): SessionKey {
    return this.conversations.keyOf(readSessionId(sessionId));
  }

  #notFound(): Refusal {
    const message = `The agent "${this.conversations.agentName}" has no such conversation. "hookbus sessions list" shows those it has.`;
    return new Refusal('not_found', message);
  }
}

function toSession({ sessionId, owner, createdAt, updatedAt, messageCount, paused }: SessionSummary): api.Session {
  return {
    sessionId,
    owner,
    createdAt: createdAt.toISOString(),
    updatedAt: updatedAt.toISOString(),
    messageCount,
    paused,
  };
}
