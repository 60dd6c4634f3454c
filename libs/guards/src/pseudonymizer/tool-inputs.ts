import type { ToolSpec } from 'hookbus';
import { type Fields, isPlainObject } from 'hookbus/internal/values';
import { rewriteJson } from './model-passages.js';
import { restore } from './restore.js';
import type { Vault } from './vault.js';

/** A token is text. Under one of the `numberFields`, a value that is a number comes back as one. */
export function restoreInput(vault: Vault, input: Fields, numberFields: readonly string[] = []): Fields {
  const withNumbers = (value: unknown, wantsNumber: boolean): unknown => {
    if (Array.isArray(value)) return value.map((item) => withNumbers(item, wantsNumber));
    if (isPlainObject(value)) {
      const entries = Object.entries(value);
      return Object.fromEntries(entries.map(([key, field]) => [key, withNumbers(field, numberFields.includes(key))]));
    }
    const real = wantsNumber && typeof value === 'string' ? vault.valueFor(value) : undefined;
    // A number would lose a leading zero, or the last digits of a long one.
    return Number.isFinite(Number(real)) && String(Number(real)) === real ? Number(real) : value;
  };
  return rewriteJson(withNumbers(input, false) as Fields, (text) => restore(vault, text));
}

export function hasValues(vault: Vault, input: unknown): boolean {
  return rewriteJson(input, (text) => (vault.hasValueIn(text) ? '' : text)) !== input;
}

/** The names of the properties, at any depth, that take numbers and never text. */
export function numberFieldsOf({ inputSchema }: ToolSpec): string[] {
  const types = new Map<string, unknown[]>();
  const visit = (schema: unknown): void => {
    if (typeof schema !== 'object' || schema === null) return;
    const { properties } = schema as Fields;
    for (const [name, property] of Object.entries(isPlainObject(properties) ? properties : {})) {
      types.set(name, [...(types.get(name) ?? []), ...typesOf(property)]);
    }
    Object.values(schema).forEach(visit);
  };
  visit(inputSchema);
  return [...types]
    .filter(([, taken]) => !taken.includes('string') && (taken.includes('number') || taken.includes('integer')))
    .map(([name]) => name);
}

function typesOf(schema: unknown): unknown[] {
  if (!isPlainObject(schema)) return [];
  return [schema.type, [schema.items, schema.anyOf, schema.oneOf].flat().flatMap(typesOf)].flat();
}
