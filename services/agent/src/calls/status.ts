import { Metadata, type StatusObject, status } from '@grpc/grpc-js';
import { HookbusError, HookError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';

/** The service's own reason to fail a call. */
export class Refusal extends HookbusError {
  override readonly name = 'ServiceError';

  constructor(
    readonly status: status,
    code: string,
    message: string,
  ) {
    super(code, message);
  }
}

const STATUSES = new Map(
  Object.entries({
    'AgentError invalid_input': status.INVALID_ARGUMENT,
    'AgentError too_large': status.RESOURCE_EXHAUSTED,
    'AgentError busy': status.ABORTED,
    'AgentError max_turns': status.RESOURCE_EXHAUSTED,
    'AgentError unknown_interrupt': status.FAILED_PRECONDITION,
    'AgentError paused': status.FAILED_PRECONDITION,
    'HookError threw': status.INTERNAL,
    'HookError invalid': status.INTERNAL,
    'HookError timeout': status.DEADLINE_EXCEEDED,
    'HookError unavailable': status.UNAVAILABLE,
    'HookError overloaded': status.RESOURCE_EXHAUSTED,
    'HookError too_large': status.RESOURCE_EXHAUSTED,
    'SessionError busy': status.ABORTED,
    'SessionError not_owner': status.PERMISSION_DENIED,
    'SessionError claim_lost': status.ABORTED,
    'SessionError store_full': status.RESOURCE_EXHAUSTED,
    'SessionError corrupt': status.DATA_LOSS,
    'SessionError newer_format': status.FAILED_PRECONDITION,
    'SessionError unavailable': status.UNAVAILABLE,
    'ModelError throttled': status.RESOURCE_EXHAUSTED,
    'ModelError transient': status.UNAVAILABLE,
    'ModelError context_overflow': status.OUT_OF_RANGE,
    'ModelError credentials': status.FAILED_PRECONDITION,
    'ModelError rejected': status.FAILED_PRECONDITION,
    'SetupError setup': status.FAILED_PRECONDITION,
  }),
);

/** Percent-encoding triples these, and many clients drop trailers of more than 8 KiB. */
const MAX_MESSAGE_BYTES = 1200;
const MAX_TRAILER_BYTES = 128;

/** What went wrong, without the message, which may quote the conversation. */
export function kindOf(thrown: unknown): Record<string, string | undefined> {
  if (thrown instanceof Withheld) return kindOf(thrown.cause);
  const { name, code } = toErrorInfo(underlying(thrown));
  const { service, hook, event } = thrown instanceof HookError ? thrown : ({} as Partial<HookError>);
  return { error: name, code, service, hook, event };
}

/** A failure whose kind the caller may know, but not its message. */
export class Withheld extends Error {
  constructor(cause: unknown) {
    super("The run failed, and why is for the conversation's owner to read. Check the agent's log.", { cause });
  }
}

export function toStatus(thrown: unknown): StatusObject {
  if (thrown instanceof Withheld) return { ...toStatus(thrown.cause), details: thrown.message };
  const { name, code, message } = toErrorInfo(underlying(thrown));
  const metadata = new Metadata();
  for (const [key, value] of Object.entries(kindOf(thrown))) {
    if (value) metadata.set(`hookbus-${key}`, encodeURIComponent(shorten(value, MAX_TRAILER_BYTES)));
  }
  const known = thrown instanceof Refusal ? thrown.status : STATUSES.get(code ? `${name} ${code}` : name);
  return { code: known ?? status.INTERNAL, details: shorten(message, MAX_MESSAGE_BYTES), metadata };
}

/** These errors say nothing of what the conversation holds. */
export function holdsNoContent(thrown: unknown): boolean {
  const { name, code } = toErrorInfo(underlying(thrown));
  return thrown instanceof Refusal || code === 'unknown_interrupt' || (name === 'SessionError' && code !== 'corrupt');
}

/** Storage is a hook, but to a caller a busy conversation is no hook's fault. */
function underlying(thrown: unknown): unknown {
  return thrown instanceof HookError && toErrorInfo(thrown.cause).name === 'SessionError' ? thrown.cause : thrown;
}

/** Going through UTF-8 also mends broken surrogate pairs, on which percent-encoding throws. */
function shorten(text: string, maxBytes: number): string {
  const bytes = Buffer.alloc(maxBytes);
  const { read, written } = new TextEncoder().encodeInto(text, bytes);
  return bytes.toString('utf8', 0, written) + (read < text.length ? '…' : '');
}
