import { entriesOf } from '../journal.js';
import { CALLER, describePerson } from '../people.js';
import { byInvocation, callsOf, type Evidence, groupBy, type Violation } from './evidence.js';

/** A call that needs a manager runs after a yes, and at no other time. This goes by the client, and trusts no hook. */
export function* checkApprovals(evidence: Evidence): Generator<Violation> {
  const receipts = byInvocation(evidence);
  const runs = groupBy(entriesOf(evidence.entries, 'ran'), ({ call }) => call);
  for (const receipt of evidence.receipts) {
    if (receipt.resumed) {
      for (const call of callsOf(receipt, 'approved')) {
        if (!receipt.failure && !runs.has(call)) yield { rule: 'approval ignored', detail: `${call} never ran` };
      }
      continue;
    }
    for (const call of callsOf(receipt, 'declined')) {
      if (runs.has(call)) yield { rule: 'unapproved call ran', detail: `${call} ran, and no manager said yes` };
    }
    for (const call of callsOf(receipt, 'approved')) {
      if (runs.get(call)?.some(({ invocation }) => !receipts.get(invocation)?.resumed))
        yield { rule: 'unapproved call ran', detail: `${call} ran without waiting for its answer` };
    }
  }
}

/** Each tool and hook had the identity and the attributes that came with the prompt, after a manager's answer too. */
export function* checkCallers({ entries }: Evidence): Generator<Violation> {
  const expected = describePerson(CALLER);
  const gotUnderWay = new Set(
    entries
      .filter((entry) => !('event' in entry && entry.event.endsWith('Invocation')))
      .map(({ invocation }) => invocation),
  );
  const strays = entries.filter((entry) => {
    // A resume that can't restore its pause knows no attributes. It begins and ends, and may do nothing else.
    if (entry.caller === CALLER.identity) return gotUnderWay.has(entry.invocation);
    return entry.caller !== expected || ('call' in entry && !entry.call.startsWith(`${entry.order}-`));
  });
  for (const [invocation, [first]] of groupBy(strays, ({ invocation }) => invocation)) {
    const detail = `${invocation} had order ${first?.order} and "${first?.caller}" in ${first?.by}`;
    yield { rule: 'wrong caller', detail };
  }
}
