import type { Interrupt } from 'hookbus';
import { Approvals } from 'hookbus/internal/approvals';
import { openQuestions } from 'hookbus/internal/contract';
import type { Caller } from 'hookbus/internal/events';
import type { Fields } from 'hookbus/internal/values';
import { AgentError } from '../errors.js';
import type { Run } from './run.js';
import type { Batch } from './tool-batch.js';

/** Puts a batch on hold. */
export function pauseBatch({ conversation }: Run, { approvals, ...terms }: Batch, interrupts: Interrupt[]): void {
  conversation.pending = { ...approvals.stored(interrupts), ...terms };
}

/** Takes the paused batch off hold, with these answers by interrupt id. A bad id leaves it on hold. */
export function resumeBatch({ conversation, chain }: Run, values: Fields, approver: Caller): Batch {
  const { pending } = conversation;
  if (!pending) {
    throw new AgentError(
      'unknown_interrupt',
      'Nothing in this conversation awaits an answer. It may have been answered already, or be in a conversation with another id.',
    );
  }
  const ids = pending.interrupts.map(({ id }) => id);
  const unknown = Object.keys(values).find((id) => !ids.includes(id));
  if (unknown !== undefined) {
    throw new AgentError(
      'unknown_interrupt',
      `The interrupt ${JSON.stringify(unknown)} is unknown or was answered. Waiting: ${ids.join(', ')}.`,
    );
  }
  conversation.pending = undefined;
  const { offeredTools, unreadableInputs } = pending;
  return { offeredTools, unreadableInputs, approvals: new Approvals(chain.context, { pending, values, approver }) };
}

/** Throws if the agent refuses prompts during a pause, and a question can still be answered. */
export function checkPromptAllowed({ conversation, promptDuringPause }: Run): void {
  const ids = openQuestions(conversation.pending).map(({ id }) => id);
  if (promptDuringPause === 'decline' || ids.length === 0) return;
  throw new AgentError(
    'paused',
    `This conversation is paused, and takes no prompt until its questions are answered or expire. Waiting: ${ids.join(', ')}.`,
  );
}
