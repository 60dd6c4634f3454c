import type { RecordedVerdict, RecordedVerdicts } from 'hookbus/internal/chain';
import type { RecordedDecision } from '../recording/format.js';
import type { LiveRun } from './live-run.js';

/** The other services' refusals and questions. Given those, the chain settles which verdict wins and which guards run. */
export function otherVerdicts({ decisions, replaced }: LiveRun): RecordedVerdicts {
  const verdictsOf = (some: readonly RecordedDecision[], kind: RecordedVerdict['kind']) =>
    some.flatMap((decision) => {
      const outcome = decision.kind === kind && !replaced.includes(decision) && outcomeOf(decision);
      return outcome ? { service: decision.service, name: decision.name, kind, outcome } : [];
    });
  // Priorities are not recorded. The candidate takes the place of the last callback that it replaces, or else goes last.
  const lastReplaced = replaced.findLast(({ kind }) => kind === 'callback');
  const place = lastReplaced ? decisions.indexOf(lastReplaced) : decisions.length;
  return {
    earlierCallbacks: verdictsOf(decisions.slice(0, place), 'callback'),
    laterCallbacks: verdictsOf(decisions.slice(place), 'callback'),
    guards: verdictsOf(decisions, 'guard'),
  };
}

function outcomeOf({ outcome, reason, changed }: RecordedDecision): RecordedVerdict['outcome'] | undefined {
  if (outcome === 'interrupted') return { interrupt: { name: reason ?? 'question' } };
  if (outcome === 'cancelled') return { changes: { cancel: reason ?? true } };
  return changed.includes('cancel') ? { changes: { cancel: false } } : undefined;
}
