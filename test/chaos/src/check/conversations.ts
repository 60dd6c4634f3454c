import type { Message } from 'hookbus';
import { byConversation, type Evidence, type Violation } from './evidence.js';

/** Each conversation can be read, has one result for each call, and worked again after its last failure. */
export function* checkConversations({ conversations, receipts }: Evidence): Generator<Violation> {
  for (const [sessionId, turns] of byConversation(receipts)) {
    const stored = conversations.get(sessionId);
    const failure = turns.at(-1)?.failure;
    const flaw = typeof stored === 'object' ? (flawIn(stored.transcript) ?? flawIn(stored.history)) : stored;
    const problem = failure ? `its last invocation still failed, as ${failure.code}: ${failure.message}` : flaw;
    if (problem) yield { rule: 'invalid conversation', detail: `${sessionId}: ${problem}` };
  }
}

function flawIn(messages: readonly Message[]): string | undefined {
  if (messages[0]?.role !== 'user') return "it doesn't start with a user's message";
  let open = '';
  for (const { content } of messages) {
    const results = content.flatMap(({ toolResult }) => toolResult?.toolUseId ?? []).join();
    if (results !== open) return `the calls [${open}] are followed by the results [${results}]`;
    open = content.flatMap(({ toolUse }) => toolUse?.toolUseId ?? []).join();
  }
  return open ? `the calls [${open}] have no results` : undefined;
}
