import { QueryClient, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import type { Api } from '../../src/contract.js';

/** JSON has no dates, so they arrive as text. */
type Received<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Received<T[Key]> } : T;

export type Request<Name extends keyof Api> = Parameters<Api[Name]>[0];
export type Reply<Name extends keyof Api> = Received<ReturnType<Api[Name]>>;

const TOKEN_KEY = 'hookbus.token';

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

// Each screen asks again by itself, and a console on loopback works while the browser is offline.
export const queries = new QueryClient({
  defaultOptions: {
    queries: { retry: false, networkMode: 'always', gcTime: 30_000 },
    mutations: { networkMode: 'always' },
  },
});

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

/** Not a cookie, which the browser would also send to every other port of this host. It ends with the tab. */
export function setToken(token: string | undefined): void {
  if (token === undefined) sessionStorage.removeItem(TOKEN_KEY);
  else sessionStorage.setItem(TOKEN_KEY, token);
  location.reload();
}

export async function call<Name extends keyof Api>(name: Name, request: Request<Name>): Promise<Reply<Name>> {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
  const [response, body] = await fetch(`/api/${name}`, { method: 'POST', headers, body: JSON.stringify(request) })
    .then(async (response) => [response, (await response.json()) as unknown] as const)
    .catch(() => {
      throw new ApiError('offline', 'The console\'s server doesn\'t answer. Check that "hookbus console" is running.');
    });
  if (response.ok) return body as Reply<Name>;
  const { error } = body as { error?: { code: string; message: string } };
  throw new ApiError(error?.code ?? 'internal', error?.message ?? `The server answered ${response.status}.`);
}

/**
 * Asks now, and then every `everyMs` while the tab is in view. A screen thus costs the same on a busy bus as on a quiet
 * one, and recovers from any outage with its next request.
 */
export function useApi<Name extends keyof Api>(name: Name, request: Request<Name>, everyMs: number) {
  return useQuery({ queryKey: [name, request], queryFn: () => call(name, request), refetchInterval: everyMs });
}

/** A query that has no data forgets its error each time that it asks again, which would make the page flicker. */
export function useLastError({ error, isPending, errorUpdateCount }: UseQueryResult): Error | null {
  const [last, setLast] = useState(error);
  if (error && error !== last) setLast(error);
  return error ?? (isPending && errorUpdateCount > 0 ? last : null);
}

const REST_PER_MS_OF_WORK = 5;

/** How long to wait before asking again for what takes longer as the store grows, so that an open tab is no burden. */
export function restAfter(tookMs = 0, atLeastMs = 0): number {
  return Math.max(atLeastMs, REST_PER_MS_OF_WORK * tookMs);
}
