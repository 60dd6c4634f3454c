import type { z } from 'zod';
import { anyObject } from '../data/schema.js';
import type { Fields } from '../data/value.js';

type Shape = Record<string, z.ZodType>;
type Infer<S extends Shape> = z.infer<z.ZodObject<S, z.core.$strict>>;

/** A row of the event table. */
export interface EventType<Name extends string = string, Reads extends Shape = Shape, Writes extends Shape = Shape> {
  readonly name: Name;
  /** `after` and `stream` run their hooks backwards, and `after` goes on past a failure. Only `before` stops at an abort. */
  readonly phase: 'before' | 'after' | 'notice' | 'stream';
  readonly reads: Reads;
  readonly writes: Writes;
  /** What a guard may write besides `cancel`. */
  readonly guardsWrite?: readonly string[];
  /** Whether a hook's `tools` option applies. */
  readonly aboutTools?: true;
  /** The field whose value a person approves. Only events that name one can be interrupted. */
  readonly approves?: string;
  /** Leaving this list empty cancels the event. */
  readonly cancelsWhenEmpty?: string;
  /** What to call a changed field of which only one part is writable. */
  readonly changeLabels?: Readonly<Record<string, string>>;
  /** Rules that span fields. Throws `InvalidValue`. */
  check?(changes: Fields, before: Fields): void;
  /** The read-only fields that follow from a change. */
  derive?(changes: Fields, after: Fields): Fields | undefined;
}

interface Row<Name extends string, Reads extends Shape, Writes extends Shape>
  extends Omit<EventType<Name, Reads, Writes>, 'check' | 'derive'> {
  check?(changes: Partial<Infer<Writes>>, before: Infer<Reads & Writes>): void;
  derive?(changes: Partial<Infer<Writes>>, after: Infer<Reads & Writes>): Fields | undefined;
}

const BLACKBOARDS = { notes: anyObject, invocationState: anyObject, conversationState: anyObject };

export function defineEvent<const Name extends string, Reads extends Shape, Writes extends Shape>(
  row: Row<Name, Reads, Writes>,
): EventType<Name, Reads, Writes> {
  // Evidence goes on a guard's decision, and so is no field of the event.
  const guardsWrite: readonly string[] = [...(row.guardsWrite ?? []), 'evidence'];
  return { ...row, guardsWrite, writes: { ...row.writes, ...BLACKBOARDS } } as EventType<Name, Reads, Writes>;
}

/** The fields that only hooks with the `history` option get. */
export const HISTORY_FIELDS: readonly string[] = ['history', 'pending', 'conversationState'];

/** What the host passes when it fires an event, and gets back. */
export type FieldsOf<T extends EventType> = Infer<T['reads'] & T['writes']>;
export type ReadsOf<T extends EventType> = Infer<T['reads']>;
export type WritesOf<T extends EventType> = Infer<T['writes']>;
