/**
 * Takes an item out of a list whose order doesn't matter. For the few things that one invocation has
 * under way, a list is far cheaper than a `Set`, which makes a new table whenever it runs empty.
 */
export function remove<T>(list: T[], item: T): boolean {
  const index = list.indexOf(item);
  if (index < 0) return false;
  const last = list.pop() as T;
  if (index < list.length) list[index] = last;
  return true;
}
