import { checkDepth, copyAt, type Fields, isPlainObject, put } from './value.js';

/**
 * The value of `draft`, built from the parts of `original` that it left alone: `original` itself
 * when the two are equal. The result shares nothing with `draft`, whose owner may go on editing it.
 */
export function reconcile(original: unknown, draft: unknown, depth = 0): unknown {
  if (Object.is(original, draft)) return original;
  checkDepth(depth);
  if (Array.isArray(original) && Array.isArray(draft)) {
    return reconcileList(original, draft, (item, index) => reconcile(original[index], present(item), depth + 1));
  }
  if (isPlainObject(original) && isPlainObject(draft)) return reconcileObject(original, draft, depth);
  if (original instanceof Uint8Array && draft instanceof Uint8Array && Buffer.compare(original, draft) === 0) {
    return original;
  }
  return copyAt(draft, depth);
}

/** `original` if `settle` gives back each of its items in place, and otherwise what `settle` gave. */
export function reconcileList(
  original: readonly unknown[],
  draft: readonly unknown[],
  settle: (item: unknown, index: number) => unknown,
): readonly unknown[] {
  let items: unknown[] | undefined = original.length === draft.length ? undefined : [];
  for (let index = 0; index < draft.length; index++) {
    const item = settle(draft[index], index);
    if (!items && !Object.is(item, original[index])) items = original.slice(0, index);
    items?.push(item);
  }
  return items ?? original;
}

/** A list has no way to leave an item out, so there `undefined` is an error. */
export function present(item: unknown): unknown {
  return item === undefined ? copyAt(item, 1) : item;
}

function reconcileObject(original: Fields, draft: Fields, depth: number): Fields {
  const fields: Fields = {};
  let kept = 0;
  let changed = false;
  for (const key of Object.keys(draft)) {
    if (draft[key] === undefined) continue;
    const before = Object.hasOwn(original, key) ? original[key] : undefined;
    const after = reconcile(before, draft[key], depth + 1);
    if (Object.is(before, after)) kept++;
    else changed = true;
    put(fields, key, after);
  }
  return changed || kept !== Object.keys(original).length ? fields : original;
}
