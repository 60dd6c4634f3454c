import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { Link } from 'wouter';
import { addressOf, useValues } from '../base/address.js';
import { call, useLastError } from '../base/api.js';
import { counted } from '../base/format.js';
import { Badge } from '../parts/badge.js';
import { Screen } from '../parts/screen.js';
import { Empty, Loaded, Notice } from '../parts/states.js';
import { WithHistory } from '../parts/with-history.js';
import { Filters, searchIn } from './filters.js';
import { RunTable } from './run-table.js';

/** On a phone the form would push every run off the screen. */
const SEARCH_STARTS_OPEN = matchMedia('(min-width: 721px)').matches;

export function RunsScreen() {
  return (
    <Screen title="Runs" about="Every invocation that the decision log has recorded, newest first.">
      <WithHistory>
        {({ attributes }) => (
          <>
            <details className="search" open={SEARCH_STARTS_OPEN}>
              <summary className="button">Search and filter</summary>
              <Filters attributes={attributes} />
            </details>
            <Results />
          </>
        )}
      </WithHistory>
    </Screen>
  );
}

function Results() {
  const [values] = useValues();
  const [isPaused, setPaused] = useState(false);
  // Rows hold still under the pointer and the keyboard, or the wrong one would be opened.
  const [isHeld, setHeld] = useState(false);
  const search = searchIn(values);
  const isLive = !isPaused && !isHeld && values.page === undefined;
  const query = useQuery({
    queryKey: ['runs', search],
    queryFn: () => call('runs', search),
    refetchInterval: ({ state }) => (isLive || state.error ? 1000 : false),
    refetchOnWindowFocus: isLive,
  });
  const hasFailed = useLastError(query) !== null;

  return (
    <>
      <div className="row spread">
        {isLive && !hasFailed ? <Badge tone="good">Live</Badge> : <Badge>Not updating</Badge>}
        {values.page === undefined ? (
          <button type="button" onClick={() => setPaused(!isPaused)}>
            {isPaused ? 'Resume' : 'Pause'}
          </button>
        ) : (
          <Link className="button" href={addressOf('/runs', { ...values, page: undefined })}>
            Newest runs
          </Link>
        )}
      </div>
      <Loaded query={query}>
        {({ runs, unreadable, nextPageToken: page }) => (
          <>
            {unreadable > 0 && (
              <Notice tone="warn">{counted(unreadable, 'more record')} can't be read. Try a newer hookbus.</Notice>
            )}
            {runs.length === 0 ? (
              <Empty title={page ? 'None of the latest runs fits' : 'No run fits'}>
                <p>
                  {page
                    ? 'Go on to the older ones.'
                    : 'Values must match exactly. Widen the search, or wait for a run.'}
                </p>
              </Empty>
            ) : (
              <RunTable runs={runs} onHold={setHeld} />
            )}
            {page && (
              <p>
                <Link className="button" href={addressOf('/runs', { ...values, page })}>
                  Older runs
                </Link>
              </p>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
