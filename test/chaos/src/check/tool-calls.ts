import { entriesOf } from '../journal.js';
import { callId } from '../order.js';
import { type Evidence, groupBy, type Violation } from './evidence.js';

/** A tool runs at most once, and only after a guard has passed the very input that it gets. */
export function* checkToolCalls(evidence: Evidence): Generator<Violation> {
  const verdicts = groupBy(entriesOf(evidence.entries, 'judged'), ({ call }) => call);
  const barred = barredCalls(evidence);
  for (const [call, runs] of groupBy(entriesOf(evidence.entries, 'ran'), ({ call }) => call)) {
    const judged = verdicts.get(call) ?? [];
    if (runs.length > 1) yield { rule: 'tool ran twice', detail: `${call} ran ${runs.length} times` };
    if (barred.has(call) || judged.some(({ refused }) => refused))
      yield { rule: 'refused call ran', detail: `${call} ran in ${runs[0]?.by}` };
    for (const run of runs) {
      if (!judged.some(({ input, at }) => input === run.input && at <= run.at))
        yield { rule: 'unjudged call ran', detail: `${call} ran with ${run.input}, which no guard had seen` };
    }
  }
}

/** Goes by what the client asked for, so it doesn't depend on any hook having run. */
function barredCalls({ receipts, strictPeriods }: Evidence): Set<string> {
  return new Set(
    receipts.flatMap(({ order, calls, startedAt, endedAt }) => {
      const isStrict = strictPeriods.some(({ from, to }) => from <= startedAt && endedAt <= to);
      return calls.flatMap((kind, index) =>
        kind === 'plain' || (kind === 'risky' && !isStrict) ? [] : callId(order, index),
      );
    }),
  );
}
