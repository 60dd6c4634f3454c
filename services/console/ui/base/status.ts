import { createContext, use } from 'react';
import type { Right } from '../../src/contract.js';
import type { Reply } from './api.js';

/** `skewMs` is how far the server's clock is ahead of the browser's. */
export const StatusContext = createContext<(Omit<Reply<'status'>, 'now'> & { skewMs: number }) | undefined>(undefined);

export function useStatus() {
  const status = use(StatusContext);
  if (!status) throw new Error('A screen was drawn outside the shell.');
  return status;
}

export function useRight(right: Right): boolean {
  return useStatus().rights.includes(right);
}
