import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { ApiError, useLastError } from '../base/api.js';
import { useStatus } from '../base/status.js';
import type { Tone } from './badge.js';
import { Text } from './text.js';

export function Notice({ tone, children }: { tone: Tone; children: ReactNode }) {
  return (
    <div className="notice" data-tone={tone} role={tone === 'bad' ? 'alert' : 'status'}>
      {children}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="card empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Loading() {
  return (
    <p className="loading" role="status">
      Loading…
    </p>
  );
}

/** Draws a query's data once there is some. When asking again fails, what was there stays, under the reason. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}) {
  const { data } = query;
  const error = useLastError(query);
  const { busIsUp } = useStatus();
  if (data === undefined && !error) return <Loading />;
  // The shell says these once for the whole page.
  const isSaid = error instanceof ApiError && (error.code === 'offline' || (error.code === 'unreachable' && !busIsUp));
  return (
    <>
      {error && !isSaid && (
        <Notice tone="bad">
          <strong>{data === undefined ? "This can't be shown." : 'This may be out of date.'}</strong>{' '}
          <Text>{error.message}</Text>
        </Notice>
      )}
      {data === undefined ? isSaid && <p className="loading">Waiting for the connection…</p> : children(data)}
    </>
  );
}
