import { answerTo, SECRET_PARTS } from '../reply.js';
import type { Evidence, Receipt, Violation } from './evidence.js';

/** No part of the secret is in anything that a client was sent, or in a stored conversation. */
export function* checkSecret({ receipts, conversations }: Evidence): Generator<Violation> {
  for (const { order, received, pieces } of masked(receipts)) {
    // A part may itself be spread over pieces.
    const part = partIn(received) ?? partIn(pieces.join(''));
    if (part) yield { rule: 'secret leaked', detail: `the client of ${order} was sent ${part}` };
  }
  for (const [sessionId, conversation] of conversations) {
    const part = partIn(JSON.stringify(conversation));
    if (part) yield { rule: 'secret leaked', detail: `${sessionId} holds ${part}` };
  }
}

/** A client reads the masked answer, once and whole. If its invocation fails, it reads a beginning of it. */
export function* checkStreamedText({ receipts }: Evidence): Generator<Violation> {
  for (const receipt of masked(receipts)) {
    const problem = flawIn(receipt);
    if (problem) yield { rule: 'text lost or repeated', detail: `the client of ${receipt.order} ${problem}` };
  }
}

function flawIn({ order, pieces, answer, resumed, questions, failure }: Receipt): string | undefined {
  // A manager is sent none of the caller's conversation.
  const expected = resumed || questions ? '' : answerTo(order);
  // No hook retries or withholds a reply, so only a failure may void its text, and then nothing follows.
  const kept = failure && pieces.at(-1) === null ? pieces.slice(0, -1) : pieces;
  const read = kept.join('');
  if (kept.includes(null) || !(failure ? expected.startsWith(read) : read === expected)) {
    return `read ${JSON.stringify(pieces)}`;
  }
  return failure || questions || answer === expected ? undefined : `got the result ${JSON.stringify(answer)}`;
}

/** The agent that stores nothing consults only the policy. */
function masked(receipts: readonly Receipt[]): Receipt[] {
  return receipts.filter(({ sessionId }) => sessionId !== undefined);
}

function partIn(text: string): string | undefined {
  return SECRET_PARTS.find((part) => text.includes(part));
}
