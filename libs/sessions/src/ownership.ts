import { decodeJson, InvalidValue } from 'hookbus/internal/values';
import type { SessionRecord } from 'hookbus/proto/bus';
import { SessionError } from './session-error.js';

export function ownerOf({ ownerJson }: SessionRecord): string | undefined {
  if (ownerJson === '') return undefined;
  const owner = decodeJson(ownerJson);
  if (typeof owner !== 'string') throw new InvalidValue('its owner is damaged');
  return owner;
}

/** Having no identity counts as one, so a conversation that was made without any never falls to a caller with one. */
export function checkOwner(last: { record: SessionRecord } | undefined, identity: string | undefined): void {
  if (!last || ownerOf(last.record) === identity) return;
  throw new SessionError(
    'not_owner',
    'This conversation belongs to another caller. Use the identity that made it, or another session id.',
  );
}
