import { type ServiceError, status } from '@grpc/grpc-js';
// The main entry would load every event's schema, which takes longer than the rest of a command's start.
import { HookbusError } from 'hookbus/internal/errors';

/** `code` is the service's own, such as `not_found`, or else `unreachable`, `deadline` or `transport`. */
export class CallError extends HookbusError {}

/** The service's errors say what to do, and carry a trailer. gRPC's own do neither. */
export function explainFailure({ code, details, metadata }: ServiceError, address: string): CallError {
  const trailers = metadata.getMap();
  if (code === status.UNAUTHENTICATED) {
    return new CallError('unauthenticated', `${details} Check HOOKBUS_TOKEN, --token-file, or --cert and --key.`);
  }
  if (trailers['hookbus-error']) return new CallError(String(trailers['hookbus-code'] ?? ''), details);
  if (code === status.DEADLINE_EXCEEDED) {
    return new CallError('deadline', 'The time ran out, so the invocation was aborted. Raise --timeout to allow more.');
  }
  if (code === status.UNIMPLEMENTED) {
    return new CallError('transport', `What listens at ${address} is not a hookbus agent. Check --address.`);
  }
  const message = `The call to the agent at ${address} broke off (${status[code]}: ${details.trim()}). Its tools may have run. Check the agent's log.`;
  return new CallError('transport', message);
}
