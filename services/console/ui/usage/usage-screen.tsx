import { useQuery } from '@tanstack/react-query';
import { useValues } from '../base/address.js';
import { call, restAfter } from '../base/api.js';
import { formatCompact, formatMs } from '../base/format.js';
import { useStatus } from '../base/status.js';
import { Screen } from '../parts/screen.js';
import { Select } from '../parts/select.js';
import { Empty, Loaded } from '../parts/states.js';
import { WithHistory } from '../parts/with-history.js';
import { Chart } from './chart.js';
import { type Grouping, groupingsFor } from './groupings.js';
import { PERIODS, type Period } from './periods.js';
import { groupsIn, tokensOf } from './series.js';
import { Legend, UsageTable } from './usage-table.js';

export function UsageScreen() {
  return (
    <Screen title="Usage" about="Tokens, refusals and the time that hooks took, summed from the decision log.">
      <WithHistory>{({ attributes }) => <Usage groupings={groupingsFor(attributes)} />}</WithHistory>
    </Screen>
  );
}

function Usage({ groupings }: { groupings: readonly Grouping[] }) {
  const [values, change] = useValues();
  const { skewMs } = useStatus();
  const period = PERIODS.find(({ value }) => value === values.period) ?? PERIODS[1];
  const grouping = groupings.find(({ value }) => value === values.by) ?? (groupings[0] as Grouping);
  const query = useQuery({
    queryKey: ['usage', period.value, grouping.value],
    async queryFn() {
      const asked = Date.now();
      const buckets = bucketsOf(period, asked + skewMs);
      const rows = await call('usage', { since: buckets[0], bucketMs: period.bucketMs, by: grouping.by });
      return { buckets, groups: groupsIn(rows), tookMs: Date.now() - asked };
    },
    refetchInterval: ({ state }) => restAfter(state.data?.tookMs, Math.min(period.bucketMs / 12, 60_000)),
  });

  return (
    <>
      <div className="row">
        <Select
          label="Period"
          choices={PERIODS}
          value={period.value}
          onChange={({ target }) => change({ period: target.value })}
        />
        <Select
          label="Group by"
          choices={groupings}
          value={grouping.value}
          onChange={({ target }) => change({ by: target.value })}
        />
      </div>
      <Loaded query={query}>
        {(data) =>
          data.groups.length === 0 ? (
            <Empty title="No run in this period">
              <p>Choose a longer one.</p>
            </Empty>
          ) : (
            <>
              <Legend groups={data.groups} />
              <div className="charts">
                <Chart title="Tokens" {...data} figure={tokensOf} format={formatCompact} />
                <Chart title="Refusals" {...data} figure={({ refusals }) => refusals} format={formatCompact} />
                <Chart title="Time in hooks" {...data} figure={({ hookMs }) => hookMs} format={formatMs} />
              </div>
              <UsageTable groups={data.groups} grouping={grouping} since={data.buckets[0] ?? 0} />
            </>
          )
        }
      </Loaded>
    </>
  );
}

/** The last one holds now. */
function bucketsOf({ ms, bucketMs }: Period, now: number): number[] {
  const first = now - (now % bucketMs) - ms;
  return Array.from({ length: ms / bucketMs + 1 }, (_, index) => first + index * bucketMs);
}
