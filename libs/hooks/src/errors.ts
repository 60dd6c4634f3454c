export const FAILURE_CODES = ['threw', 'timeout', 'unavailable', 'overloaded', 'invalid', 'too_large'] as const;

export type FailureCode = (typeof FAILURE_CODES)[number];

/** Why a hook gave no usable answer. Inside the chain it is a value. */
export interface Failure {
  readonly code: FailureCode;
  /** Completes a sentence that starts with the hook's name, and says what to do next. */
  readonly detail: string;
  readonly cause?: unknown;
}

interface Culprit {
  readonly service?: string;
  readonly hook?: string;
  readonly event: string;
}

/** The base of the errors that hookbus throws on purpose. Its message names the cause and the next step. */
export class HookbusError<Code extends string = string> extends Error {
  constructor(
    /** What went wrong, for a program to act on. */
    readonly code: Code,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** A hook failed, so what it guards was not done. A refusal is not an error: that is `cancel`. */
export class HookError extends HookbusError<FailureCode> {
  override readonly name = 'HookError';
  /** Missing only when the bus as a whole failed. */
  readonly service: string | undefined;
  /** Missing when a whole service failed. */
  readonly hook: string | undefined;
  readonly event: string;

  constructor({ service, hook, event }: Culprit, { code, detail, cause }: Failure) {
    const subject = hook === undefined ? (service ?? 'The hook bus') : `${service}/${hook}`;
    super(code, `${subject} ${detail}`, cause === undefined ? undefined : { cause });
    this.service = service;
    this.hook = hook;
    this.event = event;
  }
}

/** Something was set up wrongly: a provider, an option, a connection. The message is all a user needs. */
export class SetupError extends HookbusError<'setup'> {
  override readonly name = 'SetupError';

  constructor(message: string, options?: ErrorOptions) {
    super('setup', message, options);
  }
}

export function invalidChange(event: string, problem: string): Failure {
  return { code: 'invalid', detail: `misused ${event}: ${problem}.` };
}
