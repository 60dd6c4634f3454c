import { isSame, reconcile } from '../data/reconcile.js';
import type { InvocationContext } from '../events/views.js';

const INSERTIONS_KEPT = 8;

/**
 * The latest rewrite of an item, for as long as anything else holds that item. It is not one hook's, since a program
 * may make a new agent for each turn, and so register its hooks again.
 */
const rewrites = new WeakMap<object, unknown>();

/** A list as a hook got it, and the copies of its items that the hook was handed. */
interface HandedOut {
  readonly original: readonly unknown[];
  readonly copies: readonly unknown[];
  readonly isSameItem: (original: never, draft: unknown) => boolean;
}

/**
 * Works out what one hook did to the lists that it was handed. A redactor makes the same edits on every model call of
 * every turn, and each time gets the same values back, so that they are checked, measured and sent only once.
 */
export class ListEdits {
  /** By invocation, each of which has one context. */
  readonly #insertions = new WeakMap<InvocationContext, unknown[]>();

  /** `original` itself if nothing changed. Throws `InvalidValue`. */
  settle(
    { original, copies, isSameItem }: HandedOut,
    draft: readonly unknown[],
    context: InvocationContext,
  ): readonly unknown[] {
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
          : this.#rewrite(before, edited, position === undefined ? context : undefined);
      if (!items && item !== original[index]) items = original.slice(0, index);
      items?.push(item);
    }
    return items ?? original;
  }

  /** `insertedIn` is set for an item that the hook made itself, so that `before` only happens to be in its place. */
  #rewrite(before: unknown, edited: unknown, insertedIn: InvocationContext | undefined): unknown {
    const latest = rewrites.get(before as object);
    if (latest !== undefined && isSame(latest, edited)) return latest;
    const insertions = insertedIn && (this.#insertions.get(insertedIn) ?? []);
    const known = insertions?.find((candidate) => isSame(candidate, edited));
    if (known !== undefined) return known;

    const item = reconcile(before, edited, 1);
    if (typeof before === 'object' && before !== null) rewrites.set(before, item);
    if (insertedIn && insertions) this.#insertions.set(insertedIn, [...insertions.slice(1 - INSERTIONS_KEPT), item]);
    return item;
  }
}
