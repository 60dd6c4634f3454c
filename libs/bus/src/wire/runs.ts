import { InvalidValue } from 'hookbus/internal/values';

/** A list of ids as pairs of a first id and a count. The ids of a run count away from zero. */

const MAX_ITEMS = 1_000_000;
/** A list is mostly the earlier one with a few changes, and a few searches cost less than an index. */
const MAX_SEARCHES = 8;

export function toRuns(ids: readonly number[]): number[] {
  const runs: number[] = [];
  let expected: number | undefined;
  for (const id of ids) expected = extend(runs, id, expected);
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

/**
 * `items` as runs of their positions in `earlier`, and of the ids that `idOfNew` gives to the others. An item that
 * `known` lacks is taken to be new without a search.
 */
export function runsOver<T>(
  earlier: readonly T[],
  items: readonly T[],
  idOfNew: (index: number) => number,
  known?: ReadonlySet<T>,
): number[] {
  let positions: Map<T, number> | undefined;
  let searches = 0;
  const search = (item: T): number => {
    if (known && !known.has(item)) return -1;
    if (++searches > MAX_SEARCHES) positions ??= firstPositions(earlier);
    return positions ? (positions.get(item) ?? -1) : earlier.indexOf(item);
  };

  const runs: number[] = [];
  let next = 0;
  let expected: number | undefined;
  for (let index = 0; index < items.length; index++) {
    const item = items[index] as T;
    let number = next < earlier.length && earlier[next] === item ? next : search(item);
    if (number < 0) number = idOfNew(index);
    else next = number + 1;
    expected = extend(runs, number, expected);
  }
  return runs;
}

/** Returns the number that would continue the run. */
function extend(runs: number[], number: number, expected: number | undefined): number {
  if (number === expected) (runs[runs.length - 1] as number)++;
  else runs.push(number, 1);
  return number < 0 ? number - 1 : number + 1;
}

function firstPositions<T>(items: readonly T[]): Map<T, number> {
  const positions = new Map<T, number>();
  for (let position = items.length - 1; position >= 0; position--) positions.set(items[position] as T, position);
  return positions;
}
