import { createHash } from 'node:crypto';
import type { Fields } from './data/value.js';

const MAX_LENGTH = 256;
const KEPT_LENGTH = 200;

/** Text of a bounded length that still tells any two texts apart, so that an erasure never takes one for the other. */
export function asLabel(text: string): string {
  if (text.length <= MAX_LENGTH) return text;
  return `${text.slice(0, KEPT_LENGTH)}…${createHash('sha256').update(JSON.stringify(text)).digest('base64url')}`;
}

/**
 * The caller's attributes that have these names, as text. Lists and objects are left out, and so is empty
 * text, which names nobody and would keep a conversation from getting its customer later.
 */
export function namedAttributes(attributes: Readonly<Fields>, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    names.flatMap((name) => {
      const value = attributes[name];
      const isSimple = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
      return isSimple && value !== '' ? [[name, asLabel(String(value))]] : [];
    }),
  );
}
