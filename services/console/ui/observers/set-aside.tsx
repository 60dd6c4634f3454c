import type { QueueName } from '../../src/contract.js';
import { call, useApi } from '../base/api.js';
import { counted, formatCount, formatTime } from '../base/format.js';
import { useRight } from '../base/status.js';
import { useConfirm } from '../parts/confirm.js';
import { Loaded } from '../parts/states.js';
import { Table } from '../parts/table.js';
import { Text } from '../parts/text.js';

const MAX_ROWS = 100;

export function SetAside({ service, observer }: QueueName) {
  const confirm = useConfirm();
  const mayOperate = useRight('operate');
  const name = `${service}/${observer}`;
  const requeue = () =>
    confirm({
      question: `Requeue what ${name} set aside?`,
      effect: <p>The events go to the end of its queue. Mend the cause first, or it sets them aside again.</p>,
      verb: 'Requeue',
      tone: 'accent',
      run: async () => `Requeued ${counted(await call('requeue', { service, observer }), 'event')}.`,
    });

  return (
    <Loaded query={useApi('setAside', { service, observer }, 10_000)}>
      {(events) => (
        <section className="stack" aria-label="Set aside">
          <div className="row spread">
            <h2>
              <Text>{`${name} has set aside ${counted(events.length, 'event')}`}</Text>
            </h2>
            {mayOperate && events.length > 0 && (
              <button type="button" onClick={requeue}>
                Requeue all
              </button>
            )}
          </div>
          {events.length > 0 && (
            <Table
              label="Events"
              rows={events.slice(-MAX_ROWS).toReversed()}
              keyOf={(_event, index) => index}
              columns={[
                { title: 'When', style: 'nowrap', cell: ({ setAsideAt }) => formatTime(setAsideAt) },
                { title: 'Event', cell: ({ event }) => event ?? 'unreadable' },
                { title: 'Last failure', style: 'wide', cell: ({ failure }) => <Text>{failure}</Text> },
              ]}
            />
          )}
          {events.length > 0 && <p className="muted">The worker's log says more about each failure.</p>}
          {events.length > MAX_ROWS && <p className="muted">These are the latest {formatCount(MAX_ROWS)}.</p>}
        </section>
      )}
    </Loaded>
  );
}
