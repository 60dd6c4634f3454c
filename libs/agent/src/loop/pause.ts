import type { Interrupt } from 'hookbus';
import type { Answer, Fields } from 'hookbus/host';
import { AgentError } from '../errors.js';
import type { Run } from './run.js';
import type { Batch } from './tool-batch.js';

/** Puts a batch on hold. A question that was asked before, and not answered, keeps its id. */
export function pauseBatch({ conversation }: Run, batch: Batch, raised: readonly Interrupt[]): void {
  const interrupts = raised.map(
    (interrupt) =>
      batch.interrupts.find(
        ({ fingerprint, name }) => fingerprint === interrupt.fingerprint && name === interrupt.name,
      ) ?? interrupt,
  );
  conversation.pending = { ...batch, interrupts };
}

/** Takes the paused batch off hold, with these answers. A bad id leaves it on hold. */
export function resumeBatch({ conversation, context }: Run, answersById: Fields): Batch {
  const { pending } = conversation;
  const { attributes, identity } = context;
  if (!pending) {
    throw new AgentError(
      'unknown_interrupt',
      'Nothing in this conversation awaits an answer. It may have been answered already, or be in a conversation with another id.',
    );
  }
  const answers = Object.entries(answersById).map(([id, value]): Answer => {
    const asked = pending.interrupts.find((interrupt) => interrupt.id === id);
    if (asked)
      return { name: asked.name, fingerprint: asked.fingerprint, value, attributes, ...(identity && { identity }) };
    const waiting = pending.interrupts.map((interrupt) => interrupt.id).join(', ');
    throw new AgentError(
      'unknown_interrupt',
      `The interrupt ${JSON.stringify(id)} is unknown or was answered. Waiting: ${waiting}.`,
    );
  });
  conversation.pending = undefined;
  return { ...pending, answers: [...pending.answers, ...answers] };
}
