import { createHistogram, type RecordableHistogram } from 'node:perf_hooks';
import type { RecordedDecision } from '../recording/format.js';
import { hookOf } from './live-run.js';

export interface Timing {
  readonly hook: string;
  readonly runs: number;
  readonly medianMs: number;
  readonly p99Ms: number;
  readonly maxMs: number;
}

/** How long each hook took, in histograms of a fixed size. */
export class Timings {
  readonly #microseconds = new Map<string, RecordableHistogram>();

  add(decisions: readonly RecordedDecision[]): void {
    for (const decision of decisions) {
      if (decision.outcome === 'skipped') continue;
      const histogram = this.#microseconds.get(hookOf(decision)) ?? createHistogram();
      this.#microseconds.set(hookOf(decision), histogram);
      histogram.record(Math.min(Math.max(1, Math.round(decision.durationMs * 1000)), 2 ** 40));
    }
  }

  summary(): Timing[] {
    return [...this.#microseconds].map(([hook, histogram]) => ({
      hook,
      runs: histogram.count,
      medianMs: histogram.percentile(50) / 1000,
      p99Ms: histogram.percentile(99) / 1000,
      maxMs: histogram.max / 1000,
    }));
  }
}
