const BASE = 31;
/** Keeps a hash among the integers that V8 stores without allocating. */
const MASK = 2 ** 30 - 1;

/** Visits the hash of each run of `length` characters. */
export function forEachHash(text: string, length: number, visit: (hash: number, start: number) => void): void {
  let leavingWeight = 1;
  for (let count = 0; count < length; count++) leavingWeight = Math.imul(leavingWeight, BASE);
  let hash = 0;
  for (let end = 0; end < text.length; end++) {
    const leaving = end < length ? 0 : Math.imul(text.charCodeAt(end - length), leavingWeight);
    hash = (Math.imul(hash, BASE) + text.charCodeAt(end) - leaving) | 0;
    if (end + 1 >= length) visit(hash & MASK, end + 1 - length);
  }
}
