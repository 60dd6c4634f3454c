import { randomUUID } from 'node:crypto';
import type { InvocationContext } from './events/views.js';

/**
 * Tells one conversation from every other, even from a later one with the same session id. Replicas cache its messages
 * under `id`, and the bus remembers what it has sent them for as long as this object lives.
 */
export interface ConversationIdentity {
  readonly id: string;
}

const byHolder = new WeakMap<object, ConversationIdentity>();
const byContext = new WeakMap<InvocationContext, ConversationIdentity>();

/** The identity of a conversation that lives in memory, in `holder`. */
export function identityHeldBy(holder: object): ConversationIdentity {
  const identity = byHolder.get(holder) ?? { id: randomUUID() };
  byHolder.set(holder, identity);
  return identity;
}

/** Says which conversation an invocation belongs to. Without it, nothing is cached beyond the invocation. */
export function identifyConversation(context: InvocationContext, identity: ConversationIdentity): void {
  byContext.set(context, identity);
}

export function conversationOf(context: InvocationContext): ConversationIdentity | undefined {
  return byContext.get(context);
}
