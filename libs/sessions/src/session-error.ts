import { HookbusError } from 'hookbus';
import type { Connection } from 'hookbus/internal/bus/connection';
import { isStoreFull } from 'hookbus/internal/bus/store';
import { InvalidValue, TooManyValues } from 'hookbus/internal/values';

export type SessionErrorCode =
  'busy' | 'not_owner' | 'claim_lost' | 'store_full' | 'corrupt' | 'newer_format' | 'unavailable';

/** A conversation can't be read or written. During an invocation, it is the `cause` of a `HookError`. */
export class SessionError extends HookbusError<SessionErrorCode> {
  override readonly name = 'SessionError';
}

export function claimLost(): SessionError {
  return new SessionError(
    'claim_lost',
    'This invocation no longer holds its conversation, so it may not write. Try again.',
  );
}

/** Runs `work`, and turns whatever goes wrong into a `SessionError`. */
export async function explained<T>(connection: Connection, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    if (cause instanceof SessionError) throw cause;
    if (cause instanceof TooManyValues) {
      const message = 'The stored conversation is too large for this process. Raise its --max-old-space-size.';
      throw new SessionError('unavailable', message, { cause });
    }
    if (cause instanceof InvalidValue) {
      const message = `The stored conversation can't be read: ${cause.message}. It was left as it is. Restore it from a backup, or delete it.`;
      throw new SessionError('corrupt', message, { cause });
    }
    if (isStoreFull(cause)) {
      throw new SessionError(
        'store_full',
        'The conversation store is full. Delete conversations, give JetStream more room, or raise the max_bytes of its stream.',
        { cause },
      );
    }
    throw new SessionError('unavailable', `The conversation store is not available: ${connection.explain(cause)}.`, {
      cause,
    });
  }
}
