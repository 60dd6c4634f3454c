import type { Operator } from 'hookbus/internal/operator';
import {
  hasAttributes,
  namesAnother,
  SessionError,
  type SessionKey,
  type SessionSummary,
  type Sessions,
} from 'hookbus/internal/sessions';

/** What is stored about one customer. Nothing is deleted until `carryOut` is called. */
export interface Erasure {
  /** Those that have the attributes, and those without them in which the history shows the customer's runs. */
  readonly conversations: readonly SessionSummary[];
  /** How many records of the history go. */
  readonly runs: number;
  /** Conversations that stay: the customer has had a run in them, but their attributes or runs name someone else. */
  readonly shared: readonly SessionSummary[];
  /** How many conversations can't be read, and so may be anyone's. */
  readonly unreadable: number;
  /** How many conversations stay that lack one of the attributes, and that the history doesn't tie to the customer. */
  readonly unlabelled: number;
  /** The observers' queues that hold events, which may be the customer's. */
  readonly queues: readonly { readonly service: string; readonly observer: string; readonly events: number }[];
  /** How many runs wait in the decision log's queue. The customer's among them will reach the history after this erasure. */
  readonly unrecorded: number;
  carryOut(): Promise<Erased>;
}

export interface Erased {
  readonly conversations: number;
  readonly runs: number;
  /** In the middle of an invocation. Their runs stay too, so that another try finds them. */
  readonly busy: readonly SessionKey[];
}

/** Finds the conversations and runs that have all of these attributes. */
export async function planErasure(
  attributes: Readonly<Record<string, string>>,
  { sessions, operator }: { readonly sessions: Sessions; readonly operator: Operator },
): Promise<Erasure> {
  const runs = await operator.history.erasable(attributes);
  const conversations: SessionSummary[] = [];
  const shared: SessionSummary[] = [];
  let unlabelled = 0;
  const all = await sessions.listAll();
  for (const session of all.sessions) {
    if (hasAttributes(session, attributes)) {
      conversations.push(session);
      continue;
    }
    const isAnothers = namesAnother(session, attributes);
    const part = await runs.partIn(session);
    if (part !== 'none') (isAnothers || part === 'shared' ? shared : conversations).push(session);
    else if (!isAnothers) unlabelled++;
  }
  await runs.include(conversations);
  const queues = (await operator.queues())
    .map(({ service, observer, waiting, setAside }) => ({ service, observer, events: waiting + setAside }))
    .filter(({ events }) => events > 0);

  async function carryOut(): Promise<Erased> {
    const busy: SessionKey[] = [];
    let deleted = 0;
    for (const { agent, sessionId, createdAt } of conversations) {
      // Since the plan was made, its id may have gone to a new conversation, or it may have got someone else's name.
      const isStillTheirs = (now: SessionSummary) =>
        hasAttributes(now, attributes) ||
        (now.createdAt.getTime() === createdAt.getTime() && !namesAnother(now, attributes));
      try {
        if (await sessions.deleteIf({ agent, sessionId }, isStillTheirs)) deleted++;
      } catch (error) {
        if (!(error instanceof SessionError && error.code === 'busy')) throw error;
        busy.push({ agent, sessionId });
      }
    }
    return { conversations: deleted, runs: await runs.erase(busy), busy };
  }

  const { count, unrecorded } = runs;
  return { conversations, runs: count, shared, unreadable: all.unreadable, unlabelled, queues, unrecorded, carryOut };
}
