import { status } from '@grpc/grpc-js';
import type { SessionKey, SessionSummary } from 'hookbus/bus';
import { toWireMessage } from 'hookbus/internal/rpc/content';
import type * as wire from 'hookbus/proto/agent';
import type { Caller } from '../calls/calls.js';
import { Refusal } from '../calls/status.js';
import type { Conversations } from '../conversations.js';
import type { Approvers } from '../security/approvers.js';
import { toWireInterrupt } from '../wire/events.js';
import { readSessionId } from '../wire/requests.js';
import type { Invocations } from './invocations.js';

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
    { sessionId, omitTranscript }: wire.GetSessionRequest,
    { identity, signal, outbox }: Caller<wire.GetSessionResponse>,
  ): Promise<void> => {
    const { store } = this.conversations;
    const key = this.#key(sessionId);
    const summary = this.approvers.includes(identity) ? await store.summary(key) : undefined;
    const asApprover = summary !== undefined && this.approvers.mayAnswer(identity, summary);
    const session = await store.get(key, { owner: asApprover ? summary.owner : identity });
    if (!session) throw this.#notFound();
    outbox.send({ part: { $case: 'session', value: toWireSession(session) } });
    for (const interrupt of session.interrupts) {
      outbox.send({ part: { $case: 'interrupt', value: toWireInterrupt(interrupt, session.history.at(-1)) } });
    }
    for (const message of omitTranscript || asApprover ? [] : session.transcript) {
      await outbox.flush();
      signal.throwIfAborted();
      outbox.send({ part: { $case: 'message', value: toWireMessage(message) } });
    }
  };

  readonly list = async (
    { pageSize, pageToken }: wire.ListSessionsRequest,
    identity: string | undefined,
  ): Promise<wire.ListSessionsResponse> => {
    const { store, agentName: agent } = this.conversations;
    if (pageToken !== '' && !pageToken.startsWith(`${agent}.`)) {
      const message = "The page token is not one of this agent's. Pass the last page's next_page_token, or none.";
      throw new Refusal(status.INVALID_ARGUMENT, 'invalid_input', message);
    }
    const page = await store.list({
      agent,
      pageSize: Math.min(pageSize || DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE),
      pageToken,
      filter: (session) => session.owner === identity || this.approvers.mayAnswer(identity, session),
    });
    const { sessions, nextPageToken = '', unreadable } = page;
    return { sessions: sessions.map(toWireSession), nextPageToken, unreadable };
  };

  readonly delete = async (
    { sessionId }: wire.DeleteSessionRequest,
    identity: string | undefined,
  ): Promise<wire.DeleteSessionResponse> => {
    await this.invocations.abandonedEnd(sessionId);
    if (!(await this.conversations.store.delete(this.#key(sessionId), { owner: identity }))) throw this.#notFound();
    return {};
  };

  #key(sessionId: string): SessionKey {
    return this.conversations.keyOf(readSessionId(sessionId));
  }

  #notFound(): Refusal {
    const message = `The agent "${this.conversations.agentName}" has no such conversation. "hookbus sessions list" shows those it has.`;
    return new Refusal(status.NOT_FOUND, 'not_found', message);
  }
}

function toWireSession({ sessionId, owner, createdAt, updatedAt, messageCount, paused }: SessionSummary): wire.Session {
  return {
    sessionId,
    owner,
    createdAt: createdAt.toISOString(),
    updatedAt: updatedAt.toISOString(),
    messageCount,
    paused,
  };
}
