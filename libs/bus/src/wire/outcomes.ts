import { FAILURE_CODES, type Failure, type Outcome } from 'hookbus/internal/contract';
import { decodeJson, encodeJson, type Fields, InvalidValue, put, type TooManyValues } from 'hookbus/internal/values';
import type { ReplyBase } from './changes.js';
import type { ReplyKind } from './envelopes.js';

/** A hook's outcome as a reply, and back. A reply holds only what changed. */

export function toReply(outcome: Outcome, base: ReplyBase): ReplyKind {
  if ('failure' in outcome) return { $case: 'failure', value: outcome.failure };
  if ('interrupt' in outcome) return { $case: 'interruptJson', value: encodeJson(outcome.interrupt) };
  const names = Object.keys(outcome.changes);
  return {
    $case: 'changes',
    value: { names, values: names.length > 0 ? base.encode(outcome.changes) : undefined },
  };
}

/** Throws `InvalidValue`. Whether the hook was entitled to the outcome is for the chain to say. */
export function fromReply(reply: ReplyKind | undefined, base: ReplyBase): Outcome {
  switch (reply?.$case) {
    case 'changes': {
      const values = reply.value.values ? base.decode(reply.value.values) : {};
      const changes: Fields = {};
      for (const name of reply.value.names) put(changes, name, undefined);
      for (const name of Object.keys(values)) put(changes, name, values[name]);
      return { changes };
    }
    case 'interruptJson':
      return { interrupt: decodeJson(reply.value) as { name: string } };
    case 'failure': {
      const code = FAILURE_CODES.find((known) => known === reply.value.code) ?? 'invalid';
      return { failure: { code, detail: reply.value.detail } };
    }
    default:
      throw new InvalidValue('it is not an answer to a call');
  }
}

export function unreadableReply(problem: string): Failure {
  const advice = 'Check that its worker runs a matching hookbus, and that nothing else answers on its subjects.';
  return { code: 'invalid', detail: `sent a reply that can't be read: ${problem}. ${advice}` };
}

export function tooManyValues({ message }: TooManyValues): Failure {
  return { code: 'too_large', detail: `can't pass on this event: ${message}.` };
}

export function overloaded(): Failure {
  return { code: 'overloaded', detail: 'has more work than its workers can take. Start more of them.' };
}

export function envelopeTooLarge(bytes: number): Failure {
  return {
    code: 'too_large',
    detail: `needs a message of ${bytes} bytes, which is more than the bus carries. Shorten the history.`,
  };
}
