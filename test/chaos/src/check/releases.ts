import { entriesOf } from '../journal.js';
import type { Release } from '../release.js';
import { byInvocation, type Evidence, type Period, type Promotion, type Violation } from './evidence.js';

/** A call is judged by the release that was current when its invocation started, or by one that became so since. */
export function* checkReleases(evidence: Evidence): Generator<Violation> {
  const receipts = byInvocation(evidence);
  for (const { order, invocation, release, by, at } of entriesOf(evidence.entries, 'judging')) {
    // Only a stall ends a run with invocations that have no receipt.
    const from = receipts.get(invocation)?.startedAt ?? 0;
    const due = releasesIn(evidence.promotions, { from, to: at }).map(({ name }) => name);
    if (due.includes(release)) continue;
    yield { rule: 'wrong release judged', detail: `${order} went to ${release} in ${by}, not to ${due.join(' or ')}` };
  }
}

/** The last release that had surely become current by the start of the period, and any that may have followed in it. */
export function releasesIn(promotions: readonly Promotion[], period: Period): Release[] {
  // One that ended in the very millisecond of the start may have ended after it.
  const first = promotions.findLastIndex(({ to }) => to < period.from);
  return promotions.filter(({ from }, index) => index >= first && from <= period.to).map(({ release }) => release);
}
