import type { Fields } from './data/value.js';
import { isSet } from './decide.js';
import type { Decision } from './events/decision.js';
import type { Interrupt, Pending } from './events/results.js';
import type { HookCall, Outcome } from './hook.js';

/** What the model reads when a person did not say yes, and no hook is left to say what their answer meant. */
export const NOT_APPROVED = 'The tool was not run: the call was not approved.';

/** Whether an answer is a plain yes. What any other answer means is known only to the hook that asked. */
export function isYes(answer: unknown): boolean {
  return answer === true || (typeof answer === 'string' && answer.trim().toLowerCase() === 'yes');
}

/**
 * Whether a hook was told a plain no and did nothing about it, as one does that tests the text "no" for truth.
 * A callback may ask about other things than approval, so `false` is for it to judge.
 */
export function passedOverNo(answers: Readonly<Fields>, { kind, outcome }: Decision): boolean {
  const isNo = (answer: unknown) =>
    typeof answer === 'string' ? /^(no?|false)$/i.test(answer.trim()) : answer === false && kind === 'guard';
  return outcome === 'ok' && Object.values(answers).some(isNo);
}

export function hasExpired({ expiresAt }: Pick<Interrupt, 'expiresAt'>, now = Date.now()): boolean {
  return expiresAt !== undefined && expiresAt <= now;
}

/** The questions of a pause that can still be answered. */
export function openQuestions(pending: Pick<Pending, 'interrupts'> | undefined): Interrupt[] {
  return pending?.interrupts.filter((question) => !hasExpired(question)) ?? [];
}

/**
 * Turns a hook's pass into a refusal if it left an answer unread that may have been a no. That happens when the hook,
 * or what it depends on, has changed since it asked. `read` holds the names that it passed to `interrupt()`.
 */
export function refuseUnread({ answers }: HookCall, read: ReadonlySet<string>, outcome: Outcome): Outcome {
  if (!answers || !('changes' in outcome) || isSet(outcome.changes.cancel)) return outcome;
  const ignored = Object.keys(answers).some((name) => !read.has(name) && !isYes(answers[name]));
  return ignored ? { ...outcome, changes: { ...outcome.changes, cancel: NOT_APPROVED } } : outcome;
}
