import type { Message } from 'hookbus';
import { entriesOf } from '../journal.js';
import { callId, type Order } from '../order.js';
import { answerTo } from '../reply.js';
import { byConversation, byInvocation, type Evidence, type Receipt, type Violation } from './evidence.js';

const OBSERVED_EVENTS = ['AfterToolCall', 'AfterInvocation'];

/** What a client was told is in the transcript: once, and in that order. */
export function* checkMessages(evidence: Evidence): Generator<Violation> {
  for (const [sessionId, receipts] of byConversation(unwiped(evidence))) {
    const conversation = evidence.conversations.get(sessionId);
    const stored = typeof conversation === 'object' ? conversation.transcript.flatMap(partsOf) : [];
    const acknowledged = receipts.flatMap(acknowledgedBy);
    const kept = stored.filter((part) => acknowledged.includes(part));
    const index = acknowledged.findIndex((part, at) => kept[at] !== part);
    if (index < 0 && kept.length === acknowledged.length) continue;
    const found = index < 0 ? `${kept.at(-1)} twice` : `${kept[index] ?? 'nothing'} in place of ${acknowledged[index]}`;
    yield { rule: 'message lost', detail: `${sessionId} has ${found}` };
  }
}

/** The observers got each event of each invocation that resolved. */
export function* checkObservations(evidence: Pick<Evidence, 'receipts' | 'entries' | 'wipedPeriods'>) {
  const resolved = unwiped(evidence).filter(({ failure, sessionId }) => !failure && sessionId !== undefined);
  const owed = new Set<Receipt | undefined>(resolved);
  const receipts = byInvocation(evidence);
  const observed = new Set(entriesOf(evidence.entries, 'observed').map(({ eventId }) => eventId));
  for (const { order, invocation, event, eventId } of entriesOf(evidence.entries, 'fired')) {
    if (OBSERVED_EVENTS.includes(event) && owed.has(receipts.get(invocation)) && !observed.has(eventId))
      yield { rule: 'observation lost', detail: `${event} of ${order} was never observed` } satisfies Violation;
  }
}

function unwiped({ receipts, wipedPeriods }: Pick<Evidence, 'receipts' | 'wipedPeriods'>): Receipt[] {
  return receipts.filter(({ startedAt }) => !wipedPeriods.some(({ from, to }) => from <= startedAt && startedAt <= to));
}

function acknowledgedBy({ order, calls, resumed, questions, results, failure }: Receipt): string[] {
  if (failure && results.length === 0) return [];
  const ids = calls.map((_, index) => callId(order, index));
  const asked = resumed ? [] : [`prompt ${order}`, ...ids.map((id) => `call ${id}`)];
  if (questions) return asked;
  return [...asked, ...(failure ? results : ids).map((id) => `result ${id}`), ...(failure ? [] : [answerTo(order)])];
}

function partsOf({ role, content }: Message): string[] {
  return content.map(({ text = '', toolUse, toolResult }) => {
    if (toolUse) return `call ${toolUse.toolUseId}`;
    if (toolResult) return `result ${toolResult.toolUseId}`;
    return role === 'user' ? `prompt ${(JSON.parse(text) as Order).id}` : text;
  });
}
