import { Link } from 'wouter';
import { addressOf } from '../base/address.js';
import { type Reply, useApi } from '../base/api.js';
import { formatTime } from '../base/format.js';
import { Badge, type Tone } from '../parts/badge.js';
import { Screen } from '../parts/screen.js';
import { Empty, Loaded } from '../parts/states.js';
import { Table } from '../parts/table.js';
import { Text } from '../parts/text.js';

type Change = Reply<'changes'>[number];

const TONES: Record<string, Tone> = {
  promoted: 'accent',
  enabled: 'good',
  shadowed: 'warn',
  disabled: 'bad',
  removed: 'bad',
};

export function ChangesScreen() {
  return (
    <Screen title="Changes" about="The latest registrations, promotions, orders and removals, newest first.">
      <Loaded query={useApi('changes', {}, 3000)}>
        {(changes) =>
          changes.length === 0 ? (
            <Empty title="Nothing has changed yet">
              <p>The first worker that registers starts this record.</p>
            </Empty>
          ) : (
            <Table
              label="Changes"
              rows={changes.toReversed()}
              keyOf={(_change, index) => changes.length - index}
              columns={[
                { title: 'When', style: 'nowrap', cell: ({ at }) => formatTime(at) },
                { title: 'What', cell: ({ action }) => <Badge tone={TONES[action]}>{action}</Badge> },
                { title: 'Service', cell: targetOf },
                { title: 'By', cell: ({ by }) => <Text>{by}</Text> },
                { title: 'Release', cell: ({ release }) => release && <code>{release.slice(0, 12)}</code> },
                { title: 'Detail', style: 'wide', cell: ({ detail }) => detail && <Text>{detail}</Text> },
              ]}
            />
          )
        }
      </Loaded>
    </Screen>
  );
}

function targetOf({ service, hook }: Change) {
  return <Link href={addressOf('/chains', { service })}>{hook ? `${service}/${hook}` : service}</Link>;
}
