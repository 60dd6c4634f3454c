import { Link } from 'wouter';
import { addressOf, useValues } from '../base/address.js';
import { type Reply, useApi } from '../base/api.js';
import { counted, formatBytes, formatCount } from '../base/format.js';
import { Badge } from '../parts/badge.js';
import { Screen } from '../parts/screen.js';
import { Empty, Loaded } from '../parts/states.js';
import { Table } from '../parts/table.js';
import { SetAside } from './set-aside.js';

type Queue = Reply<'queues'>[number];

const NEARLY_FULL = 0.8;

export function ObserversScreen() {
  const [{ service, observer }] = useValues();
  return (
    <Screen title="Observers" about="How far each observer is behind, and the events that it kept failing on.">
      <Loaded query={useApi('queues', {}, 2000)}>
        {(queues) =>
          queues.length === 0 ? (
            <Empty title="No observer has a queue">
              <p>
                A worker gets one for each <code>registry.addObserver</code>.
              </p>
            </Empty>
          ) : (
            <Table
              label="Queues"
              rows={queues}
              keyOf={nameOf}
              columns={[
                { title: 'Observer', style: 'wide', cell: (queue) => <strong>{nameOf(queue)}</strong> },
                { title: 'Waiting', style: 'number', cell: ({ waiting }) => formatCount(waiting) },
                { title: 'Stored', style: 'number', cell: storedIn },
                { title: 'Set aside', style: 'number', cell: setAsideIn },
              ]}
            />
          )
        }
      </Loaded>
      {service && observer && <SetAside service={service} observer={observer} />}
    </Screen>
  );
}

function nameOf({ service, observer }: Queue): string {
  return `${service}/${observer}`;
}

function storedIn({ bytes, maxBytes }: Queue) {
  return (
    <>
      {bytes > NEARLY_FULL * maxBytes && <Badge tone="bad">nearly full</Badge>} {formatBytes(bytes)}{' '}
      <span className="muted">of {formatBytes(maxBytes)}</span>
    </>
  );
}

function setAsideIn({ service, observer, setAside }: Queue) {
  if (setAside === 0) return <span className="muted">none</span>;
  return <Link href={addressOf('/observers', { service, observer })}>{counted(setAside, 'event')}</Link>;
}
