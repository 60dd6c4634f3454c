import { checkDepth, copyAt, type Fields, isPlainObject, put } from './value.js';

/** Whether `draft` is equal to `original`, which must be a valid value. It runs over whole conversations, so it allocates nothing. */
export function isSame(original: unknown, draft: unknown): boolean {
  if (typeof original !== 'object' || original === null) return Object.is(original, draft);
  if (original === draft) return true;
  if (typeof draft !== 'object' || draft === null) return false;
  if (Array.isArray(original)) {
    if (!Array.isArray(draft) || draft.length !== original.length) return false;
    for (let index = 0; index < original.length; index++) if (!isSame(original[index], draft[index])) return false;
    return true;
  }
  if (original instanceof Uint8Array) return draft instanceof Uint8Array && Buffer.compare(original, draft) === 0;
  if (!isPlainObject(draft)) return false;

  let unmatched = 0;
  for (const key in draft) {
    const field = draft[key];
    if (field === undefined) continue;
    if (!isSame(ownField(original as Fields, key), field)) return false;
    unmatched--;
  }
  for (const key in original) if ((original as Fields)[key] !== undefined) unmatched++;
  return unmatched === 0;
}

/**
 * The value of `draft`, built from the parts of `original` that it left alone: `original` itself when the
 * two are equal. The result shares nothing with `draft`, whose owner may go on editing it. Throws `InvalidValue`.
 */
export function reconcile(original: unknown, draft: unknown, depth = 0): unknown {
  if (draft !== undefined && isSame(original, draft)) return original;
  checkDepth(depth);
  if (Array.isArray(original) && Array.isArray(draft)) {
    return Array.from(draft, (item, index) => reconcile(original[index], item, depth + 1));
  }
  if (!isPlainObject(original) || !isPlainObject(draft)) return copyAt(draft, depth);
  const fields: Fields = {};
  for (const key in draft) {
    if (draft[key] !== undefined) put(fields, key, reconcile(ownField(original, key), draft[key], depth + 1));
  }
  return fields;
}

/** Whatever else an object inherits is a function, which no valid value equals. */
function ownField(fields: Fields, key: string): unknown {
  const field = key === '__proto__' && !Object.hasOwn(fields, key) ? undefined : fields[key];
  return typeof field === 'function' ? undefined : field;
}
