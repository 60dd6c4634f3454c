import type { BenchEvent } from '../hook-bodies.js';
import type { Workload } from '../workloads.js';

export interface Pass {
  /** For each event, the time from before its first hook to after its last. */
  readonly ms: number[];
  /** From the call to the first event. */
  readonly openMs: number;
  /** Each event as it ended. The floor runs no hooks, and has none. */
  readonly finals: BenchEvent[] | undefined;
}

/** One way to put three hooks in three processes. */
export interface Way {
  readonly name: string;
  /** `between` is awaited after each event, outside its time. */
  run(workload: Workload, between?: (index: number) => Promise<void>): Promise<Pass>;
  close(): Promise<unknown>;
}

/** The `run` of a way that is only a chain, with no agent loop. */
export function eventByEvent(
  chain: (workload: Workload, event: BenchEvent) => Promise<BenchEvent | undefined>,
): Way['run'] {
  return async (workload, between) => {
    const ms: number[] = [];
    const finals: BenchEvent[] = [];
    for (const [index, event] of workload.events.entries()) {
      const started = performance.now();
      const final = await chain(workload, event);
      ms.push(performance.now() - started);
      if (final) finals.push(final);
      if (between) await between(index);
    }
    return { ms, openMs: 0, finals: finals.length > 0 ? finals : undefined };
  };
}
