import { isSet, type Outcome } from 'hookbus/internal/contract';
import type { HookStats } from 'hookbus/proto/bus';

/** What each hook of a replica has done, for `hookbus ls`. */
export class HookTally {
  readonly #byHook = new Map<string, HookStats>();

  /** A hook that gave no outcome ran out of time, or was given up. */
  count(hook: string, outcome: Outcome | undefined, durationMs: number): void {
    let stats = this.#byHook.get(hook);
    if (!stats) {
      stats = { hook, runs: 0, refusals: 0, failures: 0, totalMs: 0, maxMs: 0 };
      this.#byHook.set(hook, stats);
    }
    stats.runs++;
    stats.totalMs += durationMs;
    stats.maxMs = Math.max(stats.maxMs, durationMs);
    if (!outcome || 'failure' in outcome) stats.failures++;
    else if ('changes' in outcome && isSet(outcome.changes.cancel)) stats.refusals++;
  }

  all(): HookStats[] {
    return [...this.#byHook.values()];
  }
}
