import type { status } from '@grpc/grpc-js';
import { HookbusError, HookError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import { MAX_VALUES, TooManyValues } from 'hookbus/internal/values';

/** Each error's name and code, with its status in gRPC and in HTTP. Any other error is internal. */
const STATUSES = {
  'AgentError invalid_input': ['INVALID_ARGUMENT', 400],
  'AgentError too_large': ['RESOURCE_EXHAUSTED', 413],
  'AgentError busy': ['ABORTED', 409],
  'AgentError max_turns': ['RESOURCE_EXHAUSTED', 422],
  'AgentError unknown_interrupt': ['FAILED_PRECONDITION', 409],
  'AgentError out_of_order': ['FAILED_PRECONDITION', 409],
  'AgentError paused': ['FAILED_PRECONDITION', 409],
  'HookError timeout': ['DEADLINE_EXCEEDED', 504],
  'HookError unavailable': ['UNAVAILABLE', 503],
  'HookError overloaded': ['RESOURCE_EXHAUSTED', 503],
  'HookError too_large': ['RESOURCE_EXHAUSTED', 413],
  'SessionError busy': ['ABORTED', 409],
  'SessionError not_owner': ['PERMISSION_DENIED', 403],
  'SessionError claim_lost': ['ABORTED', 409],
  'SessionError store_full': ['RESOURCE_EXHAUSTED', 507],
  'SessionError corrupt': ['DATA_LOSS', 500],
  'SessionError newer_format': ['FAILED_PRECONDITION', 500],
  'SessionError unavailable': ['UNAVAILABLE', 503],
  'ModelError throttled': ['RESOURCE_EXHAUSTED', 429],
  'ModelError transient': ['UNAVAILABLE', 503],
  'ModelError context_overflow': ['OUT_OF_RANGE', 413],
  'ModelError credentials': ['FAILED_PRECONDITION', 502],
  'ModelError rejected': ['FAILED_PRECONDITION', 502],
  'SetupError setup': ['FAILED_PRECONDITION', 500],
  'ServiceError invalid_input': ['INVALID_ARGUMENT', 400],
  'ServiceError too_large': ['RESOURCE_EXHAUSTED', 413],
  'ServiceError unauthenticated': ['UNAUTHENTICATED', 401],
  'ServiceError not_approver': ['PERMISSION_DENIED', 403],
  'ServiceError forbidden': ['PERMISSION_DENIED', 403],
  'ServiceError not_found': ['NOT_FOUND', 404],
  'ServiceError no_sessions': ['FAILED_PRECONDITION', 400],
  'ServiceError own_store': ['FAILED_PRECONDITION', 400],
  'ServiceError unknown_interrupt': ['FAILED_PRECONDITION', 409],
  'ServiceError slow_reader': ['RESOURCE_EXHAUSTED', 408],
  'ServiceError draining': ['UNAVAILABLE', 503],
  'ServiceError stopped': ['UNAVAILABLE', 503],
  // These two reach only the log, as the caller has gone.
  'ServiceError cancelled': ['CANCELLED', 499],
  'ServiceError deadline': ['DEADLINE_EXCEEDED', 504],
  // These arise only in HTTP.
  'ServiceError origin': ['PERMISSION_DENIED', 403],
  'ServiceError host': ['PERMISSION_DENIED', 403],
  'ServiceError unknown_path': ['UNIMPLEMENTED', 404],
  'ServiceError wrong_method': ['UNIMPLEMENTED', 405],
  'ServiceError unreachable': ['UNAVAILABLE', 503],
  'ServiceError media_type': ['INVALID_ARGUMENT', 415],
} as const;
const INTERNAL = ['INTERNAL', 500] as const;

type CodeOf<Key> = Key extends `ServiceError ${infer Code}` ? Code : never;

/** The service's own reason to fail a call. */
export class Refusal extends HookbusError<CodeOf<keyof typeof STATUSES>> {
  override readonly name = 'ServiceError';
}

/** A failure whose kind the caller may know, but not its message. */
export class Withheld extends Error {
  constructor(cause: unknown) {
    super("The run failed, and why is for the conversation's owner to read. Check the agent's log.", { cause });
  }
}

/** What a caller is told of an error. */
export interface Failure {
  /** By name, so that a port with no gRPC need not load it. */
  readonly grpcStatus: keyof typeof status;
  readonly httpStatus: number;
  /** It may quote the conversation, so it is never logged. */
  readonly message: string;
  readonly kind: { readonly error: string } & Partial<Record<'code' | 'service' | 'hook' | 'event', string>>;
}

export function toFailure(thrown: unknown): Failure {
  if (thrown instanceof Withheld) return { ...toFailure(thrown.cause), message: thrown.message };
  const { name, code, message } = toErrorInfo(underlying(thrown));
  const { service, hook, event } = thrown instanceof HookError ? thrown : ({} as Partial<HookError>);
  const [grpcStatus, httpStatus] = STATUSES[`${name} ${code}` as keyof typeof STATUSES] ?? INTERNAL;
  return { grpcStatus, httpStatus, message, kind: { error: name, code, service, hook, event } };
}

/** These errors say nothing of what the conversation holds. */
export function holdsNoContent(thrown: unknown): boolean {
  const { name, code } = toErrorInfo(underlying(thrown));
  return thrown instanceof Refusal || code === 'unknown_interrupt' || (name === 'SessionError' && code !== 'corrupt');
}

export function hungUp(): Refusal {
  return new Refusal('cancelled', 'The caller hung up.');
}

export function tooManyValues(): Refusal {
  return new Refusal('too_large', `The request can't be used: ${new TooManyValues(MAX_VALUES).message}.`);
}

/** Storage is a hook, but to a caller a busy conversation is no hook's fault. */
function underlying(thrown: unknown): unknown {
  return thrown instanceof HookError && toErrorInfo(thrown.cause).name === 'SessionError' ? thrown.cause : thrown;
}
