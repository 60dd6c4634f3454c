import { INVALID_PARAMS } from '@modelcontextprotocol/client';
import { hasLostDigits } from 'hookbus/internal/mcp';
import { RpcError } from '../peer.js';

export function refuseInexactNumbers(input: unknown): void {
  if (!hasLostDigits(input)) return;
  const problem = `The gateway can't carry a whole number beyond ${Number.MAX_SAFE_INTEGER} exactly. Send it as a string.`;
  throw new RpcError(INVALID_PARAMS, problem);
}
