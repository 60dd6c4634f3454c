import type { BeforeInvocationEvent } from 'hookbus';
import { z } from 'zod';
import type { Attributes } from './condition.js';

/**
 * A resumed invocation carries the attributes of whoever answered. Judged by those, the paused call, the rest of its
 * batch and all that the model goes on to do would borrow the approver's rights. So each question holds the caller's
 * attributes, and a resume reads them back from what is pending.
 */
export interface Resumption {
  /** Missing if no tool policy asked a question at this pause. */
  readonly caller?: Attributes;
  /** The rule of this service that asked about each call. */
  readonly asked: readonly { readonly toolUseId?: string; readonly rule: string }[];
}

/** The name of the guard. Other hooks' questions aren't trusted, as the model may have written their `reason`. */
export const JUDGE = 'judge-tool-call';

const questionSchema = z.object({ caller: z.record(z.string(), z.unknown()) });

/** Nothing for an invocation that starts with a prompt. */
export function readResumption(event: BeforeInvocationEvent, service: string): Resumption | undefined {
  if (event.messages.length > 0) return undefined;
  const questions = event.pending?.interrupts.filter(({ hook }) => hook === JUDGE) ?? [];
  return {
    caller: questions.map(({ reason }) => questionSchema.safeParse(reason).data?.caller).find(Boolean),
    asked: questions
      .filter((question) => question.service === service)
      .map(({ toolUseId, name }) => ({ toolUseId, rule: name })),
  };
}
