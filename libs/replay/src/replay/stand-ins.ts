import { builtInHook } from 'hookbus/internal/bus/loopback';
import type { Hook, Outcome } from 'hookbus/internal/contract';
import { EVENTS_BY_NAME } from 'hookbus/internal/events';
import type { RecordedDecision } from '../recording/format.js';
import type { LiveRun } from './live-run.js';

/**
 * Hooks that repeat the other services' refusals and questions. With those in it, the real chain settles which
 * verdict wins and which guards are skipped.
 */
export function standInsFor({ event, decisions, replaced, start }: LiveRun): Hook[] {
  // Priorities are not recorded. The candidate takes the place of the last callback that it replaces, or else goes last.
  const lastReplaced = replaced.findLast(({ kind }) => kind === 'callback');
  const place = lastReplaced ? decisions.indexOf(lastReplaced) : decisions.length;
  const backwards = EVENTS_BY_NAME[event.type].phase === 'after';
  const priorityAt = (index: number) => {
    const [first, last] = [-Number.MAX_VALUE / (index + 2), Number.MAX_VALUE / (decisions.length - index + 1)];
    return (index < place ? first : last) * (backwards ? -1 : 1);
  };

  // A chain starts with an empty invocationState.
  const seed = builtInHook(
    { service: '(replay)', name: 'state', kind: 'callback', event: event.type, priority: priorityAt(-1) },
    () => ({ changes: { invocationState: start.invocationState } }),
  );
  const repeaters = decisions.flatMap((decision, index) => {
    const outcome = replaced.includes(decision) ? undefined : verdictOf(decision);
    if (!outcome) return [];
    const { service, name } = decision;
    const kind = decision.kind === 'guard' ? 'guard' : 'callback';
    return builtInHook({ service, name, kind, event: event.type, priority: priorityAt(index) }, () => outcome);
  });
  return [seed, ...repeaters];
}

function verdictOf({ outcome, reason, changed }: RecordedDecision): Outcome | undefined {
  if (outcome === 'interrupted') return { interrupt: { name: reason ?? 'question' } };
  if (outcome === 'cancelled') return { changes: { cancel: reason ?? true } };
  return changed.includes('cancel') ? { changes: { cancel: false } } : undefined;
}
