import { type Attachments, encodeJson, isPlainJson } from 'hookbus/internal/values';
import { digestAndJson, digestOfBytes, storedDigestOf } from './digests.js';
import { Snapshots } from './snapshots.js';

interface NamedList {
  readonly values: readonly unknown[];
  readonly digests: readonly string[];
}

const NO_LIST: NamedList = { values: [], digests: [] };

/**
 * The digests and the JSON of one invocation's values, worked out once for all its services. Inside an invocation a
 * value is never edited in place, so it is recognised by identity.
 */
export class ValueNames {
  readonly #digests = new WeakMap<object, string>();
  readonly #json = new WeakMap<object, Buffer>();
  readonly #lastLists = new Map<string, NamedList>();

  constructor(private readonly snapshots = new Snapshots()) {
    snapshots.beginInvocation();
  }

  /** For a list that has not changed, it gives the very same array. */
  digestsOf(path: string, values: readonly unknown[]): readonly string[] {
    const last = this.#lastLists.get(path) ?? NO_LIST;
    // A window may have moved on by a few messages.
    const dropped = Math.max(last.values.indexOf(values[0]), 0);
    const shorter = Math.min(values.length, last.values.length - dropped);
    let same = 0;
    while (same < shorter && values[same] === last.values[dropped + same]) same++;
    if (same === values.length && same === last.values.length) return last.digests;

    const digests = last.digests.slice(dropped, dropped + same);
    for (let index = same; index < values.length; index++) {
      const value = values[index];
      const isAsLast = index < shorter && value === last.values[dropped + index];
      const known = isAsLast ? last.digests[dropped + index] : undefined;
      digests.push(known ?? this.#digestOf(value, digests[index - 1] ?? path));
    }
    // Copied, as a host may add to its history in place.
    this.#lastLists.set(path, { values: values.slice(), digests });
    return digests;
  }

  readonly digestOfBytes = (bytes: Uint8Array): string => {
    const digest = this.#digests.get(bytes) ?? digestOfBytes(bytes);
    this.#digests.set(bytes, digest);
    return digest;
  };

  /** That of a value with attachments differs from call to call. */
  jsonOf(value: unknown, attachments: Attachments): Buffer {
    let json = this.#json.get(value as object);
    if (!json) {
      json = Buffer.from(encodeJson(value, attachments));
      if (isObject(value) && isPlainJson(value)) this.#json.set(value, json);
    }
    return json;
  }

  #digestOf(value: unknown, place: string): string {
    const known = storedDigestOf(value) ?? this.#digests.get(value as object);
    if (known) return known;
    const digest = this.snapshots.digestOf(place, value) ?? this.#hash(value, place);
    if (isObject(value)) this.#digests.set(value, digest);
    return digest;
  }

  #hash(value: unknown, place: string): string {
    const { digest, json } = digestAndJson(value, this.digestOfBytes);
    if (json && isObject(value)) this.#json.set(value, json);
    this.snapshots.add(place, value, digest);
    return digest;
  }
}

function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !(value instanceof Uint8Array);
}
