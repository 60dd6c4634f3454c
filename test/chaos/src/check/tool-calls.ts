import { entriesOf } from '../journal.js';
import { isStrict } from '../release.js';
import { byInvocation, callsOf, type Evidence, groupBy, type Violation } from './evidence.js';
import { releasesIn } from './releases.js';

/** A tool runs at most once, and only after a guard has passed the very input that it gets. */
export function* checkToolCalls(evidence: Evidence): Generator<Violation> {
  // A batch is judged again after a pause, so only the verdicts of the invocation that ran it count.
  const keyOf = ({ invocation, call }: { invocation: string; call: string }) => `${invocation} ${call}`;
  const verdicts = groupBy(entriesOf(evidence.entries, 'judged'), keyOf);
  const isBarred = barredCalls(evidence);
  for (const [call, runs] of groupBy(entriesOf(evidence.entries, 'ran'), ({ call }) => call)) {
    if (runs.length > 1) yield { rule: 'tool ran twice', detail: `${call} ran ${runs.length} times` };
    for (const run of runs) {
      const judged = verdicts.get(keyOf(run)) ?? [];
      const seen = judged.filter(({ input, at }) => input === run.input && at <= run.at);
      // A veto may die with its replica. After that failover another release may decide, and may be more lenient.
      const vetoing = new Set(judged.filter(({ refused }) => refused).map(({ release }) => release));
      const isVetoed = vetoing.size > 0 && seen.every(({ release }) => vetoing.has(release));
      if (isVetoed || isBarred(run)) yield { rule: 'refused call ran', detail: `${call} ran in ${run.by}` };
      if (seen.length === 0)
        yield { rule: 'unjudged call ran', detail: `${call} ran with ${run.input}, which no guard had seen` };
    }
  }
}

/** Goes by what the client asked for and by the releases that were current, so it doesn't depend on any hook having run. */
function barredCalls(evidence: Evidence) {
  const forbidden = new Set(evidence.receipts.flatMap((receipt) => callsOf(receipt, 'forbidden', 'disguised')));
  const receipts = byInvocation(evidence);
  return ({ invocation, call, at }: { invocation: string; call: string; at: number }): boolean => {
    const receipt = receipts.get(invocation);
    if (!receipt || !callsOf(receipt, 'risky').includes(call)) return forbidden.has(call);
    return releasesIn(evidence.promotions, { from: receipt.startedAt, to: at }).every(isStrict);
  };
}
