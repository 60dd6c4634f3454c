import type { InvocationContext, Pending } from 'hookbus';
import { openQuestions } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';
import { resumedContext } from '../approvals/caller.js';
import { AgentError } from '../errors.js';
import type { Settings, Start } from './settings.js';

/** How an invocation begins in a conversation that is paused. */

/**
 * Whom a resume starts as. Where a hook may yet restore the pause, the chain corrects this once it has seen it. A session
 * store checks that the context's identity owns the conversation, so it must see the identity that the resume was given.
 */
export function contextOfResume(approver: InvocationContext, settings: Settings, start: Start): InvocationContext {
  const { pending } = start.conversation;
  const { pendingWriters = [], registry } = settings;
  const hasStore = pendingWriters.length > 0 || registry.hooks.some(({ spec }) => spec.service === 'session-manager');
  if (!hooksKeepPauses(settings) || (pending?.caller && !hasStore)) return resumedContext(approver, pending);
  const { agent, sessionId, invocationId } = approver;
  const identity = start.owner ?? approver.identity;
  const attributes = pending?.caller?.attributes ?? {};
  return { agent, sessionId, invocationId, attributes, ...(identity && { identity }) };
}

/** False for a host that stores its pauses itself, so that no hook may restore one. */
export function hooksKeepPauses({ limits }: Settings): boolean {
  return limits?.readOnly?.['BeforeInvocation.pending'] === undefined;
}

/** A pause that the host made for a reason of its own has no questions, and hooks are not told of it. */
export function visibleToHooks(pending: Pending | undefined): Pending | undefined {
  return pending?.interrupts.length ? pending : undefined;
}

/** Throws unless each answer is to a question of this pause. */
export function checkAnswers(pending: Pending | undefined, answers: Readonly<Fields>): void {
  if (!pending) {
    throw new AgentError(
      'unknown_interrupt',
      'Nothing in this conversation awaits an answer. It may have been answered already, or be in a conversation with another id.',
    );
  }
  const ids = pending.interrupts.map(({ id }) => id);
  const unknown = Object.keys(answers).find((id) => !ids.includes(id));
  if (unknown === undefined) return;
  throw new AgentError(
    'unknown_interrupt',
    `The interrupt ${JSON.stringify(unknown)} is unknown or was answered. Waiting: ${ids.join(', ')}.`,
  );
}

/** Throws if the host refuses prompts during a pause, and a question can still be answered. */
export function checkPromptAllowed(pending: Pending | undefined, { promptDuringPause }: Settings): void {
  const ids = promptDuringPause === 'refuse' ? openQuestions(pending).map(({ id }) => id) : [];
  if (ids.length === 0) return;
  throw new AgentError(
    'paused',
    `This conversation is paused, and takes no prompt until its questions are answered or expire. Waiting: ${ids.join(', ')}.`,
  );
}
