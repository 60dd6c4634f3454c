/**
 * Events hold only JSON values and bytes, so that a hook behaves the same in any process.
 * Inside an invocation a value is never edited in place: an edit makes a new value that shares
 * what it left alone. Identity therefore means equality, which keeps comparing and sending cheap.
 */

export type Fields = Record<string, unknown>;

/** Where every walk gives up. It also ends the walk of a value that contains itself. */
export const MAX_DEPTH = 128;

/** A value that no event can hold, or that has the wrong shape. Its message quotes no content. */
export class InvalidValue extends TypeError {}

export function isPlainObject(value: unknown): value is Fields {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** Assigns an own property, even one named `__proto__`. */
export function put(target: Fields, key: string, value: unknown): void {
  if (key !== '__proto__') target[key] = value;
  else Object.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true });
}

/** A deep copy. As in JSON, a property that is `undefined` is left out. Throws `InvalidValue`. */
export function copy<T>(value: T): T {
  return copyAt(value, 0) as T;
}

export function copyAt(value: unknown, depth: number): unknown {
  if (typeof value !== 'object') return checkScalar(value, depth);
  if (value === null) return null;
  checkDepth(depth);
  if (Array.isArray(value)) {
    const items: unknown[] = value.slice();
    for (let index = 0; index < items.length; index++) items[index] = copyAt(items[index], depth + 1);
    return items;
  }
  if (isPlainObject(value)) {
    const fields: Fields = {};
    for (const key in value) {
      const field = value[key];
      if (field !== undefined) put(fields, key, typeof field === 'string' ? field : copyAt(field, depth + 1));
    }
    return fields;
  }
  if (value instanceof Uint8Array) return new Uint8Array(value);
  throw notJson(`an instance of ${value.constructor?.name ?? 'a class'}`);
}

export function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new InvalidValue(`it contains itself, or is nested more than ${MAX_DEPTH} deep`);
}

function checkScalar(value: unknown, depth: number): unknown {
  if (typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return value;
  if (value === undefined && depth === 0) return value;
  throw notJson(typeof value === 'number' || value === undefined ? String(value) : `a ${typeof value}`);
}

function notJson(what: string): InvalidValue {
  return new InvalidValue(`it holds ${what}, and only JSON values and Uint8Array are allowed`);
}
