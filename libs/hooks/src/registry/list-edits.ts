import { isSame, reconcile } from '../data/reconcile.js';

const INSERTIONS_KEPT = 8;

/** A list as a hook got it, and the copies of its items that the hook was handed. */
interface HandedOut {
  readonly original: readonly unknown[];
  readonly copies: readonly unknown[];
  readonly isSameItem: (original: never, draft: unknown) => boolean;
}

/**
 * Works out what one hook did to the lists of one invocation. A redactor makes the same edits on every model
 * call, and each time gets the same values back, so that they are checked and sent only once.
 */
export class ListEdits {
  #rewrites: Map<unknown, unknown> | undefined;
  readonly #insertions: unknown[] = [];

  /** `original` itself if nothing changed. Throws `InvalidValue`. */
  settle({ original, copies, isSameItem }: HandedOut, draft: readonly unknown[]): readonly unknown[] {
    let items: unknown[] | undefined = draft.length === original.length ? undefined : [];
    let positions: Map<unknown, number> | undefined;
    for (let index = 0; index < draft.length; index++) {
      const edited = draft[index];
      const moved = edited !== copies[index];
      if (moved) positions ??= new Map(copies.map((copy, position) => [copy, position]));
      const position = moved ? positions?.get(edited) : index;
      const before = original[position ?? index];
      const item =
        before !== undefined && isSameItem(before as never, edited)
          ? before
          : this.#rewrite(before, edited, position === undefined);
      if (!items && item !== original[index]) items = original.slice(0, index);
      items?.push(item);
    }
    return items ?? original;
  }

  #rewrite(before: unknown, edited: unknown, isNew: boolean): unknown {
    this.#rewrites ??= new Map();
    const earlier = [this.#rewrites.get(before), ...(isNew ? this.#insertions : [])];
    const known = earlier.find((candidate) => candidate !== undefined && isSame(candidate, edited));
    if (known !== undefined) return known;

    const item = reconcile(before, edited, 1);
    this.#rewrites.set(before, item);
    if (isNew && this.#insertions.push(item) > INSERTIONS_KEPT) this.#insertions.shift();
    return item;
  }
}
