import { entriesOf } from '../journal.js';
import { type Evidence, groupBy, type Violation } from './evidence.js';

const isBefore = ({ event }: { event: string }) => event.startsWith('Before');
const stepOf = ({ stepId }: { stepId: string }) => stepId;

/** Each Before event has one After event, in the agent and in the ledger's workers. */
export function* checkPairs({ entries, receipts, killed }: Evidence): Generator<Violation> {
  const failed = new Map(receipts.filter(({ failure }) => failure).map((receipt) => [receipt.order, receipt]));
  const lostItsAgent = (order: string) => killed.has(failed.get(order)?.agent ?? '');

  for (const step of groupBy(entriesOf(entries, 'fired'), stepOf).values()) {
    const before = step.find(isBefore);
    const afters = step.filter((entry) => !isBefore(entry)).length;
    if (!before || afters === 1 || (afters === 0 && lostItsAgent(before.order))) continue;
    yield { rule: 'unpaired Before', detail: `${before.event} of ${before.order} had ${afters} Afters in the agent` };
  }

  const undelivered = new Set(
    entriesOf(entries, 'undelivered')
      .filter((entry) => !isBefore(entry) && failed.has(entry.order))
      .map(stepOf),
  );
  for (const [stepId, step] of groupBy(entriesOf(entries, 'served'), stepOf)) {
    const before = step.find(isBefore);
    if (!before) continue;
    const afters = step.filter((entry) => !isBefore(entry));
    // A failover may repeat an event, and a worker may conclude for an agent that was only frozen.
    const distinct = new Set(afters.filter(({ agentLost }) => !agentLost).map(({ eventId }) => eventId)).size;
    // For a dead agent, workers fire only AfterInvocation.
    const isExcused = undelivered.has(stepId) || (lostItsAgent(before.order) && before.event !== 'BeforeInvocation');
    if (distinct <= 1 && (afters.length > 0 || isExcused)) continue;
    yield { rule: 'unpaired Before', detail: `${before.event} of ${before.order} had ${distinct} Afters in workers` };
  }
}
