import { InvalidValue } from 'hookbus/internal/values';

/** A list of ids as pairs of a first id and a count. The ids of a run count away from zero. */

const MAX_ITEMS = 1_000_000;

export function toRuns(ids: readonly number[]): number[] {
  const runs: number[] = [];
  let expected: number | undefined;
  for (const id of ids) {
    if (id === expected) (runs[runs.length - 1] as number)++;
    else runs.push(id, 1);
    expected = id < 0 ? id - 1 : id + 1;
  }
  return runs;
}

/** What `find` gives for each id. Throws `InvalidValue` for a list past the limit. */
export function fromRuns<T>(runs: readonly number[], find: (id: number) => T): T[] {
  const items: T[] = [];
  for (let index = 0; index < runs.length; index += 2) {
    const first = runs[index] as number;
    const count = runs[index + 1] ?? 0;
    if (items.length + count > MAX_ITEMS) throw new InvalidValue(`a list has more than ${MAX_ITEMS} items`);
    for (let step = 0; step < count; step++) items.push(find(first < 0 ? first - step : first + step));
  }
  return items;
}
