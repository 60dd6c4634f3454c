/** Statistics, and the two shapes of load: in turn, and at once. */

export interface Rounds {
  readonly rounds: number;
  /** Rounds that come first, and don't count. */
  readonly warmUp: number;
}

export function quantile(samples: readonly number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(share * samples.length))] as number;
}

export function median(samples: readonly number[]): number {
  return quantile(samples, 0.5);
}

export function sum(values: readonly number[]): number {
  return values.reduce((a, b) => a + b, 0);
}

export async function timed(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Takes turns, starting with another contender each round, so that a slow spell of the machine hits all alike. */
export async function interleave<C, R>(
  contenders: readonly C[],
  { rounds, warmUp }: Rounds,
  run: (contender: C, round: number) => Promise<R>,
): Promise<R[][]> {
  const results = contenders.map((): R[] => []);
  for (let round = 0; round < warmUp + rounds; round++) {
    for (let turn = 0; turn < contenders.length; turn++) {
      const index = (round + turn) % contenders.length;
      const result = await run(contenders[index] as C, round);
      if (round >= warmUp) results[index]?.push(result);
    }
  }
  return results;
}

/** Does `total` pieces of work, `width` at a time, and gives the milliseconds that all took. */
export function atOnce(
  { total, width }: { total: number; width: number },
  work: (index: number) => Promise<unknown>,
): Promise<number> {
  let begun = 0;
  const lane = async () => {
    while (begun < total) await work(begun++);
  };
  return timed(() => Promise.all(Array.from({ length: width }, lane)));
}
