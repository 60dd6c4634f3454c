import { INVALID_PARAMS } from '@modelcontextprotocol/client';
import { RpcError } from '../peer.js';

/** From here on a number is written with an exponent, so that no server takes it for an id. */
const EXPONENT_FROM = 1e21;

/** A 64-bit id has lost digits by the time that it is parsed, and the server would act on another record. */
export function refuseInexactNumbers(value: unknown): void {
  if (typeof value === 'object' && value !== null) for (const part of Object.values(value)) refuseInexactNumbers(part);
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER || Math.abs(value) >= EXPONENT_FROM)
    return;
  const problem = `The gateway can't carry a whole number beyond ${Number.MAX_SAFE_INTEGER} exactly. Send it as a string.`;
  throw new RpcError(INVALID_PARAMS, problem);
}
