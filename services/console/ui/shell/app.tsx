import { useQuery } from '@tanstack/react-query';
import { ApiError, call, useLastError } from '../base/api.js';
import { StatusContext } from '../base/status.js';
import { Confirmations } from '../parts/confirm.js';
import { Loading, Notice } from '../parts/states.js';
import { ScreenBoundary } from './screen-boundary.js';
import { Screens } from './screens.js';
import { SignIn } from './sign-in.js';
import { TopBar } from './top-bar.js';

/** The skew is rounded so that it seldom changes, since every screen is drawn again when it does. */
async function readStatus() {
  const { now, ...status } = await call('status', {});
  return { ...status, skewMs: Math.round((now - Date.now()) / 5000) * 5000 };
}

function needsToken(error: Error | null): boolean {
  return error instanceof ApiError && error.code === 'unauthenticated';
}

export function App() {
  const query = useQuery({
    queryKey: ['status'],
    queryFn: readStatus,
    // Each try by a stranger is a warning in the server's log.
    refetchInterval: ({ state }) => !needsToken(state.error) && 2000,
  });
  const { data: status } = query;
  const error = useLastError(query);
  if (needsToken(error)) {
    return (
      <main>
        <SignIn />
      </main>
    );
  }
  const trouble = error && (
    <Notice tone="bad">
      <strong>Not connected.</strong> {error.message} This page goes on trying.
    </Notice>
  );
  if (!status) return <main>{trouble ?? <Loading />}</main>;

  return (
    <StatusContext value={status}>
      <TopBar />
      <main id="main" tabIndex={-1} className="stack">
        {trouble}
        {!error && !status.busIsUp && (
          <Notice tone="bad">
            <strong>NATS doesn't answer.</strong> What you see may be out of date, and nothing can be changed. This page
            recovers by itself when NATS is back.
          </Notice>
        )}
        <Confirmations>
          <ScreenBoundary>
            <Screens />
          </ScreenBoundary>
        </Confirmations>
      </main>
    </StatusContext>
  );
}
