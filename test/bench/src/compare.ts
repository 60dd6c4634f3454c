import { interleave, median, type Rounds, timed } from './measure.js';
import type { Rig } from './rig/rig.js';

/** Times several pieces of work in turn. The first is the floor. Each throws if its result is wrong. */
export async function compare(
  rig: Rig,
  { rounds, warmUp }: Rounds,
  trials: Record<string, (round: number) => unknown>,
) {
  const entries = Object.entries(trials);
  const run = async ([, trial]: (typeof entries)[0], round: number) => {
    const before = await rig.cpuMs();
    const ms = await timed(() => trial(round));
    return { ms, cpuMs: (await rig.cpuMs()) - before };
  };
  const warm = rig.scaled(warmUp);
  await interleave(entries, { rounds: 0, warmUp: warm }, run);
  const passes = await rig.measuring(() =>
    interleave(entries, { rounds: rig.scaled(rounds), warmUp: 0 }, (entry, round) => run(entry, warm + round)),
  );
  const typical = (index: number, figure: 'ms' | 'cpuMs') => median(passes[index]?.map((pass) => pass[figure]) ?? []);
  return entries.map(([way], index) => ({
    way,
    ms: typical(index, 'ms'),
    cpuMs: typical(index, 'cpuMs'),
    timesFloor: typical(index, 'ms') / typical(0, 'ms'),
  }));
}

/** Says, after the first column, which input these rows are for. */
export function on(input: string, rows: readonly { way: string }[]): object[] {
  return rows.map(({ way, ...figures }) => ({ way, input, ...figures }));
}
