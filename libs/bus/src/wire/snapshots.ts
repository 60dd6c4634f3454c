import { copy, type Fields } from 'hookbus/internal/values';

/** A message has a few forms at once: as it is stored, and as each hook leaves it. */
const FORMS_KEPT = 4;

interface Snapshot {
  readonly value: unknown;
  readonly digest: string;
}

/**
 * Private copies of the values of one conversation that had to be hashed. A host hands over new objects in each invocation,
 * or ones that its user may have edited, and comparing them costs a hundredth of hashing, as the copies share their strings.
 * A value is looked for by its place: the digest of the one before it, or its field if it is the first.
 */
export class Snapshots {
  #current = new Map<string, Snapshot[]>();
  #earlier = new Map<string, Snapshot[]>();

  /** Lets go of what the last invocation did not use. */
  beginInvocation(): void {
    this.#earlier = this.#current;
    this.#current = new Map();
  }

  digestOf(place: string, value: unknown): string | undefined {
    const isValue = (snapshot: Snapshot) => isIdentical(snapshot.value, value);
    const current = this.#current.get(place)?.find(isValue);
    if (current) return current.digest;
    const earlier = this.#earlier.get(place)?.find(isValue);
    if (earlier) this.#keep(place, earlier);
    return earlier?.digest;
  }

  add(place: string, value: unknown, digest: string): void {
    this.#keep(place, { value: copy(value), digest });
  }

  #keep(place: string, snapshot: Snapshot): void {
    const forms = this.#current.get(place);
    if (!forms) this.#current.set(place, [snapshot]);
    else if (forms.push(snapshot) > FORMS_KEPT) forms.shift();
  }
}

/** Unlike `isSame` it minds the order of keys, as a digest does and a hook could. */
function isIdentical(snapshot: unknown, value: unknown): boolean {
  if (typeof snapshot !== 'object' || snapshot === null) return Object.is(snapshot, value);
  if (typeof value !== 'object' || value === null) return false;
  if (snapshot instanceof Uint8Array || value instanceof Uint8Array) {
    return snapshot instanceof Uint8Array && value instanceof Uint8Array && Buffer.compare(snapshot, value) === 0;
  }
  if (Array.isArray(snapshot) || Array.isArray(value)) {
    if (!Array.isArray(snapshot) || !Array.isArray(value) || snapshot.length !== value.length) return false;
    for (let index = 0; index < value.length; index++) if (!isIdentical(snapshot[index], value[index])) return false;
    return true;
  }
  const keys = Object.keys(snapshot);
  let index = 0;
  for (const key in value) {
    const field = (value as Fields)[key];
    if (field === undefined) continue;
    if (keys[index++] !== key || !isIdentical((snapshot as Fields)[key], field)) return false;
  }
  return index === keys.length;
}
