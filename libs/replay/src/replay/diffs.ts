import { type Fields, toPlainJson } from 'hookbus/internal/values';
import diff from 'microdiff';
import { z } from 'zod';
import type { Diff } from './findings.js';

const MAX_DIFFS = 10;
const MAX_TEXT = 160;
const CONTEXT = 40;

/** Where the named fields differ, down to the single value. */
export function diffFields(before: Fields, after: Fields, names: readonly string[]): Diff[] {
  // With bytes as base64, or each byte would be a difference of its own.
  const plain = (fields: Fields) =>
    JSON.parse(toPlainJson(Object.fromEntries(names.map((name) => [name, fields[name]])))) as Fields;
  const found = diff(plain(before), plain(after), { cyclesFix: false });
  const diffs: Diff[] = found.slice(0, MAX_DIFFS).map((change) => {
    const old = change.type === 'CREATE' ? undefined : JSON.stringify(change.oldValue);
    const fresh = change.type === 'REMOVE' ? undefined : JSON.stringify(change.value);
    const from = Math.max(0, sharedPrefix(old ?? '', fresh ?? '') - CONTEXT);
    return {
      path: z.core.toDotPath(change.path),
      before: old && excerpt(old, from),
      after: fresh && excerpt(fresh, from),
    };
  });
  return found.length > MAX_DIFFS ? [...diffs, { path: `(and ${found.length - MAX_DIFFS} more)` }] : diffs;
}

export function excerpt(text: string, from = 0): string {
  return `${from > 0 ? '…' : ''}${text.slice(from, from + MAX_TEXT)}${text.length > from + MAX_TEXT ? '…' : ''}`;
}

function sharedPrefix(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
