import { type Fields, InvalidValue, isPlainObject } from 'hookbus/internal/values';

/** The parts of events that come again and again, and so are worth naming in place of sending. */

/** Fields whose items are shared one by one. */
const LISTS = new Set(['messages', 'history', 'toolSpecs']);
/** Fields that are shared whole. */
const SINGLES = new Set(['message', 'systemPrompt', 'conversationState']);
/** Fields whose `message` is shared. */
const HOLDERS = new Set(['stopResponse', 'result']);
const PATHS = new Set([...LISTS, ...SINGLES, ...[...HOLDERS].map((holder) => `${holder}.message`)]);

/** Shorter text costs less to send again than to hash, keep and look up. */
const MIN_SHARED_LENGTH = 1024;

/** By path, such as "messages" or "result.message". What is shared whole is a list of one. */
type SharedLists = ReadonlyMap<string, readonly unknown[]>;

export interface SplitFields {
  readonly whole: Readonly<Fields>;
  readonly lists: SharedLists;
}

const NO_LISTS: SharedLists = new Map();

export function splitFields(fields: Readonly<Fields>): SplitFields {
  if (!mayShare(fields)) return { whole: fields, lists: NO_LISTS };
  const whole: Fields = {};
  const lists = new Map<string, readonly unknown[]>();
  for (const field in fields) {
    const value = fields[field];
    if (value === undefined) continue;
    if (LISTS.has(field) && Array.isArray(value)) lists.set(field, value);
    else if (SINGLES.has(field) && !isShortText(value)) lists.set(field, [value]);
    else if (HOLDERS.has(field) && isPlainObject(value) && value.message !== undefined) {
      const { message, ...rest } = value;
      lists.set(`${field}.message`, [message]);
      whole[field] = rest;
    } else whole[field] = value;
  }
  return { whole, lists };
}

/** Throws `InvalidValue`. A path that came many times could make the reader build its list as often. */
export function checkPaths(shared: readonly { path: string }[]): void {
  shared.forEach(({ path }, index) => {
    if (!PATHS.has(path)) throw new InvalidValue('it shares a field that is never shared');
    if (shared.findIndex((other) => other.path === path) < index) throw new InvalidValue('it shares a field twice');
  });
}

/** Puts back what `splitFields` took out. Throws `InvalidValue`. */
export function placeList(fields: Fields, path: string, values: readonly unknown[]): void {
  if (LISTS.has(path)) fields[path] = values;
  else if (SINGLES.has(path)) fields[path] = values[0];
  else {
    const holder = fields[path.slice(0, -'.message'.length)];
    if (!isPlainObject(holder)) throw new InvalidValue('it shares a part of a field that it lacks');
    holder.message = values[0];
  }
}

export function attachmentsIn(value: unknown, found = new Set<Uint8Array>()): Set<Uint8Array> {
  if (value instanceof Uint8Array) found.add(value);
  else if (typeof value === 'object' && value !== null) {
    for (const part of Object.values(value)) attachmentsIn(part, found);
  }
  return found;
}

function isShortText(value: unknown): boolean {
  return typeof value === 'string' && value.length < MIN_SHARED_LENGTH;
}

function mayShare(fields: Readonly<Fields>): boolean {
  for (const field in fields) if (LISTS.has(field) || SINGLES.has(field) || HOLDERS.has(field)) return true;
  return false;
}
