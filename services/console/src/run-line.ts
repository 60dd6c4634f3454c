import type { RunHop, RunOutcome, RunRecord } from 'hookbus/bus';
import type { RunLine } from './contract.js';

const CAUSES: Partial<Record<RunOutcome, RunHop['outcome']>> = {
  refused: 'cancelled',
  paused: 'interrupted',
  failed: 'failed',
};

/** A list needs no steps, which are most of a record. */
export function toRunLine({ steps, ...run }: RunRecord): RunLine {
  const hop = steps
    .flatMap(({ hops }) => hops)
    .findLast(({ outcome, shadow }) => !shadow && outcome === CAUSES[run.outcome]);
  return { ...run, cause: hop && { hook: `${hop.service}/${hop.name}`, reason: hop.reason } };
}
