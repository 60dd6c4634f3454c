import { entriesOf } from '../journal.js';
import { type Evidence, groupBy, type Violation } from './evidence.js';

const MAX_REPLICAS = 2;

/** One call of a hook reaches at most two replicas, so an input that kills or blocks them can't take them all. */
export function* checkSpread({ entries }: Evidence): Generator<Violation> {
  const calls = [
    ...groupBy(entriesOf(entries, 'judging'), ({ hook, eventId }) => `${hook} ${eventId}`).values(),
    ...groupBy(entriesOf(entries, 'served'), ({ eventId }) => eventId).values(),
  ];
  for (const runs of calls) {
    const replicas = new Set(runs.map(({ by }) => by));
    if (replicas.size > MAX_REPLICAS)
      yield { rule: 'hook spread', detail: `a hook of ${runs[0]?.order} ran in ${[...replicas].join(', ')}` };
  }
}
