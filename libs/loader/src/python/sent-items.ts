import type { Fields } from 'hookbus/internal/values';

/** The fields whose items come again on every call of a conversation. */
const LISTS = ['messages', 'history', 'toolSpecs'];

export type Edit = number | [unknown];

/** A first number, and how many follow on from it. */
type Run = [first: number, count: number];

/**
 * Numbers the messages and tools that one Python process has been sent, so that each is sent once. Such a value is never
 * edited in place, and the replica's cache decides how long it lives. Python keeps its copy for just as long.
 */
export class SentItems {
  readonly #numbers = new WeakMap<object, number>();
  readonly #collected: FinalizationRegistry<number>;
  #next = 0;

  constructor(onDrop: (numbers: number[]) => void) {
    const dropped: number[] = [];
    this.#collected = new FinalizationRegistry((number) => {
      if (dropped.push(number) === 1) setImmediate(() => onDrop(dropped.splice(0)));
    });
  }

  /** Takes the lists out of `fields`. `items` are those that Python has yet to get. */
  split(given: Readonly<Fields>): { fields: Fields; lists: Record<string, Run[]>; items: [number, object][] } {
    const fields: Fields = {};
    const lists: Record<string, Run[]> = {};
    const items: [number, object][] = [];
    for (const [field, value] of Object.entries(given)) {
      if (LISTS.includes(field) && Array.isArray(value)) lists[field] = this.#runsOf(value as object[], items);
      else fields[field] = value;
    }
    return { fields, lists, items };
  }

  /** A list as Python has edited it: the number of an item of these `fields`, or a new item in a list of its own. */
  join(edits: readonly Edit[], fields: Readonly<Fields>): unknown[] {
    const known = new Map<number | undefined, object>();
    for (const field of LISTS)
      for (const item of (fields[field] ?? []) as object[]) known.set(this.#numbers.get(item), item);
    return edits.map((edit) => (typeof edit === 'number' ? known.get(edit) : edit[0]));
  }

  #runsOf(list: readonly object[], unsent: [number, object][]): Run[] {
    const runs: Run[] = [];
    let run: Run | undefined;
    for (const item of list) {
      let number = this.#numbers.get(item);
      if (number === undefined) {
        number = this.#next++;
        this.#numbers.set(item, number);
        this.#collected.register(item, number);
        unsent.push([number, item]);
      }
      if (run && run[0] + run[1] === number) run[1]++;
      else runs.push((run = [number, 1]));
    }
    return runs;
  }
}
