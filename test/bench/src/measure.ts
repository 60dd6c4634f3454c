import { isDeepStrictEqual } from 'node:util';
import type { Rig } from './rig.js';
import type { Pass, Way } from './ways/way.js';
import type { Workload } from './workloads.js';

export interface Latency {
  readonly way: string;
  readonly p50Ms: number;
  readonly p99Ms: number;
  /** From the start of an invocation to the end of its first event, which the other figures leave out. */
  readonly firstMs: number;
  readonly bytes?: number;
}

export function quantile(samples: readonly number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(share * samples.length))] as number;
}

export function sum(values: readonly number[]): number {
  return values.reduce((a, b) => a + b, 0);
}

/** Takes turns, starting with another contender each round, so that a slow spell of the machine hits all alike. */
export async function interleave<C, R>(
  contenders: readonly C[],
  { rounds, warmUp }: { rounds: number; warmUp: number },
  run: (contender: C) => Promise<R>,
): Promise<R[][]> {
  const results = contenders.map((): R[] => []);
  for (let round = 0; round < warmUp + rounds; round++) {
    for (let turn = 0; turn < contenders.length; turn++) {
      const index = (round + turn) % contenders.length;
      const result = await run(contenders[index] as C);
      if (round >= warmUp) results[index]?.push(result);
    }
  }
  return results;
}

/** Throws unless every way leaves each event as the first way does, and that is not as it came. */
export async function checkAgreement(ways: readonly Way[], workload: Workload): Promise<void> {
  let expected: Pass['finals'];
  for (const way of ways) {
    const { finals } = await way.run(workload);
    expected ??= finals;
    if (finals && (!isDeepStrictEqual(finals, expected) || isDeepStrictEqual(finals, workload.events))) {
      throw new Error(`${way.name} did not end with the same events as the others.`);
    }
  }
}

export async function latencies(
  ways: readonly Way[],
  workload: Workload,
  plan: { rounds: number; warmUp: number },
): Promise<Latency[]> {
  const passes = await interleave(ways, plan, async (way) => {
    const { ms, openMs } = await way.run(workload);
    return { first: openMs + (ms[0] as number), later: ms.slice(1) };
  });
  return passes.map((own, index) => {
    const samples = own.flatMap(({ later }) => later);
    const firstMs = quantile(
      own.map(({ first }) => first),
      0.5,
    );
    return { way: (ways[index] as Way).name, p50Ms: quantile(samples, 0.5), p99Ms: quantile(samples, 0.99), firstMs };
  });
}

/** The mean bytes of an event other than the first, counted in a pass that is not timed. */
export async function bytesPerEvent(count: Pick<Rig, 'socketBytes'>, way: Way, workload: Workload): Promise<number> {
  const last = workload.events.length - 1;
  const marks: number[] = [];
  await way.run(workload, async (index) => {
    if (index === 0 || index === last) marks.push(await count.socketBytes());
  });
  return Math.round(((marks[1] as number) - (marks[0] as number)) / last);
}

/** Runs `total` invocations, `atOnce` at a time, and gives the events per second. */
export async function throughput(
  way: Way,
  workload: Workload,
  { atOnce, total }: { atOnce: number; total: number },
): Promise<number> {
  const untimed = { ...workload, clock: undefined };
  let begun = 0;
  const started = performance.now();
  await Promise.all(
    Array.from({ length: atOnce }, async () => {
      while (begun++ < total) await way.run(untimed);
    }),
  );
  return (total * workload.events.length * 1000) / (performance.now() - started);
}
