import type { EventName } from 'hookbus';
import type { Hook } from 'hookbus/internal/contract';
import { EVENTS_BY_NAME } from 'hookbus/internal/events';

type Placed = Pick<Hook, 'spec' | 'remote'>;

/** The hooks of one event, each kind in running order. */
export interface Lineup<H> {
  readonly callback: H[];
  readonly guard: H[];
  readonly observer: H[];
}

/**
 * Lower priority first, then local before remote, then by service name, then as registered.
 * After events and a reply's text run exactly backwards. Nothing depends on which process started first.
 */
export function lineUp<H extends Placed>(hooks: readonly H[]): Map<EventName, Lineup<H>> {
  const lineups = new Map<EventName, Lineup<H>>();
  for (const hook of hooks.toSorted(byChainOrder)) {
    const { event, kind } = hook.spec;
    const lineup = lineups.get(event) ?? { callback: [], guard: [], observer: [] };
    lineups.set(event, lineup);
    lineup[kind].push(hook);
  }
  for (const [event, { callback, guard }] of lineups) {
    const { phase } = EVENTS_BY_NAME[event];
    if (phase !== 'after' && phase !== 'stream') continue;
    callback.reverse();
    guard.reverse();
  }
  return lineups;
}

function byChainOrder(a: Placed, b: Placed): number {
  return (
    compare(a.spec.priority, b.spec.priority) || compare(a.remote, b.remote) || compare(a.spec.service, b.spec.service)
  );
}

function compare<T>(a: T, b: T): number {
  return a < b ? -1 : a > b ? 1 : 0;
}
