/** What a key says about the values under it. */
export interface KeyMeaning {
  readonly label: string;
  /** Whether this value, under such a key, is of the kind. */
  readonly covers: (value: string) => boolean;
  /** Whether it also holds inside an object under the key. It always holds inside a list. */
  readonly coversNested?: boolean;
}

/** The meaning of a key, given that of the key above it. */
export type ReadKey = (key: string, outer: KeyMeaning | undefined) => KeyMeaning | undefined;

type Rewrite = (text: string, meaning: KeyMeaning | undefined) => string;

/** Rewrites the strings, numbers and keys of a JSON value. A number that changes becomes text. */
export class JsonRewriter {
  readonly #rewrite: Rewrite;
  readonly #readKey: ReadKey;
  /** The rows of a result repeat their keys. */
  readonly #keys = new Map<string, { newKey: string; meaning: KeyMeaning | undefined }>();

  constructor(rewrite: Rewrite, readKey: ReadKey) {
    this.#rewrite = rewrite;
    this.#readKey = readKey;
  }

  /** Whatever has not changed is returned as it is, not as a copy. */
  value(value: unknown, meaning?: KeyMeaning): unknown {
    if (typeof value === 'string' || typeof value === 'number') {
      const text = String(value);
      const rewritten = this.#rewrite(text, meaning);
      return rewritten === text ? value : rewritten;
    }
    if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
    if (!Array.isArray(value)) return this.#object(value as Record<string, unknown>, meaning);
    const items = value.map((item, index) => this.value(item, this.#meaningOfFlag(value[index - 1], item) ?? meaning));
    return items.every((item, index) => item === value[index]) ? value : items;
  }

  /** In `['--password', …]`, the item before says what this one is. */
  #meaningOfFlag(previous: unknown, item: unknown): KeyMeaning | undefined {
    const isValue = isFlag(previous) && typeof item === 'string' && !item.startsWith('-');
    return isValue ? this.#key(previous).meaning : undefined;
  }

  #object(object: Record<string, unknown>, outer: KeyMeaning | undefined): object {
    let result = object;
    let hasNewKeys = false;
    for (const key of Object.keys(object)) {
      const { newKey, meaning } = this.#key(key);
      hasNewKeys ||= newKey !== key;
      const value = this.value(object[key], meaning ?? this.#meaningInContext(object, key, outer));
      if (value === object[key]) continue;
      // The copy has every key as its own, so even "__proto__" is assigned like any other.
      if (result === object) result = { ...object };
      result[key] = value;
    }
    return hasNewKeys ? this.#withNewKeys(result) : result;
  }

  /** In `{ name: 'DB_PASSWORD', value: … }`, the name says what the value is. */
  #meaningInContext(
    object: Record<string, unknown>,
    key: string,
    outer: KeyMeaning | undefined,
  ): KeyMeaning | undefined {
    if (key === 'value' || key === 'Value' || key === 'ParameterValue') {
      const name = object.name ?? object.Name ?? object.key ?? object.Key ?? object.ParameterKey;
      if (typeof name === 'string') return this.#readKey(name, outer);
    }
    return outer && this.#readKey(key, outer);
  }

  #key(key: string): { newKey: string; meaning: KeyMeaning | undefined } {
    let known = this.#keys.get(key);
    if (!known) {
      known = { newKey: this.#rewrite(key, undefined), meaning: this.#readKey(key, undefined) };
      this.#keys.set(key, known);
    }
    return known;
  }

  #withNewKeys(object: Record<string, unknown>): object {
    const taken = new Set(Object.keys(object));
    let clashes = 1;
    const entries = Object.entries(object).map(([key, value]) => {
      const { newKey } = this.#key(key);
      let unique = newKey;
      // Two addresses as keys must not fold into one entry.
      while (unique !== key && taken.has(unique)) unique = `${newKey} ${++clashes}`;
      taken.add(unique);
      return [unique, value] as const;
    });
    return Object.fromEntries(entries);
  }
}

function isFlag(value: unknown): value is string {
  return typeof value === 'string' && value.startsWith('--') && /^[\w-]+$/.test(value);
}
