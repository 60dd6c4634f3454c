import { ModelError, type ModelErrorCode } from './model.js';

/** What went wrong. `detail` completes a sentence that starts with the model's name, and says what to do next. */
export interface Diagnosis {
  readonly code: ModelErrorCode;
  readonly detail: string;
}

export function toModelError(subject: string, { code, detail }: Diagnosis, cause?: unknown): ModelError {
  return new ModelError(code, `${subject} ${detail}`, cause === undefined ? undefined : { cause });
}

export const CUT_STREAM: Diagnosis = { code: 'transient', detail: 'stopped before its reply was complete. Try again.' };

export function throttled(said: string): Diagnosis {
  return { code: 'throttled', detail: `is throttled (${said}). Try again later, or raise the quota.` };
}

export function failed(said: string): Diagnosis {
  return { code: 'transient', detail: `failed (${said}). Try again.` };
}

export function overflowed(said: string): Diagnosis {
  return {
    code: 'context_overflow',
    detail: `was sent more than fits its context (${said}). Shorten the conversation.`,
  };
}

/** The provider has read the request and won't take it. `HistoryRepair` knows such an error by these first words. */
export function refused(said: string): Diagnosis {
  return {
    code: 'rejected',
    detail: `refused the request (${said}). Check the model's id, its options and the input.`,
  };
}

const MAX_QUOTE_LENGTH = 300;

/** A provider's own words, on one short line: a proxy may answer with a whole web page. */
export function quote(message: string): string {
  const line = message.replace(/\s+/g, ' ').trim().replace(/\.$/, '');
  return line.length > MAX_QUOTE_LENGTH ? `${line.slice(0, MAX_QUOTE_LENGTH)}…` : line;
}
