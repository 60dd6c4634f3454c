import type { Message, Pending } from 'hookbus';
import { fromRuns } from 'hookbus/internal/bus/wire';
import { checkToolPairs } from 'hookbus/internal/events';
import { type Fields, InvalidValue } from 'hookbus/internal/values';
import type { Entry, OpenEntry, SessionLog } from './session-log.js';

/** Up to this many new messages, asking for each record is quicker than setting up a consumer. */
const FEW_MESSAGES = 12;

export interface StoredMessage {
  readonly number: number;
  readonly message: Message;
  /** Of the record that holds it, or 0 while that has yet to be written. */
  sequence: number;
  /** As it was read. Earlier releases stored none. */
  readonly digest?: string | undefined;
  /** What it takes up in memory, once the cache has worked that out. */
  weight?: number;
}

interface StoredState {
  readonly value: Fields;
  /** Of the record that holds it. */
  readonly sequence: number;
}

/** A conversation as one record leaves it. */
export interface Snapshot {
  readonly recordId: string;
  readonly sequence: number;
  readonly createdAtMs: number;
  readonly transcriptLength: number;
  readonly nextNumber: number;
  readonly history: readonly StoredMessage[];
  readonly pending: Pending | undefined;
  readonly state: StoredState | undefined;
}

/** The conversation at its `last` entry. It reads only what `known` lacks. Throws `InvalidValue` if something is missing. */
export async function readSnapshot(log: SessionLog, last: Entry, known?: Snapshot): Promise<Snapshot> {
  if (known?.recordId === last.record.id && known.sequence === last.sequence) return known;
  const oldest = last.record.historySince || last.sequence;
  if (known && known.sequence >= oldest) {
    const few = last.record.firstNumber - known.nextNumber <= FEW_MESSAGES;
    const added = await log.read(known.sequence + 1, last, { after: known.recordId, few });
    // A store that has lost its latest writes, or a writer of an earlier release, breaks the chain of ids.
    const follows = added.every(
      ({ record }, index) => record.previousId === (added[index - 1]?.record.id ?? known.recordId),
    );
    if (follows) return snapshotOf(log, added, known);
  }
  return snapshotOf(log, await log.read(oldest, last));
}

/** All that a conversation has held. Throws `InvalidValue` if something is missing. */
export async function readWhole(log: SessionLog, last: Entry): Promise<Snapshot & { transcript: Message[] }> {
  const entries = await log.read(1, last);
  const numbers = entries.flatMap(({ record }) => record.transcript);
  const snapshot = await snapshotOf(log, entries);
  if (numbers.length !== snapshot.transcriptLength) throw new InvalidValue('some of its records are missing');
  const find = finderIn(entries);
  return { ...snapshot, transcript: numbers.map((number) => find(number).message) };
}

async function snapshotOf(log: SessionLog, entries: readonly OpenEntry[], known?: Snapshot): Promise<Snapshot> {
  const { record, sequence, messages, pending } = entries.at(-1) as OpenEntry;
  const history = fromRuns(record.history, finderIn(entries, known?.history));
  checkToolPairs(history.map(({ message }) => message));
  const { id: recordId, createdAtMs, transcriptLength } = record;
  const nextNumber = record.firstNumber + messages.length;
  const state = await stateOf(log, entries, known?.state);
  return { recordId, sequence, createdAtMs, transcriptLength, nextNumber, history, pending, state };
}

function finderIn(entries: readonly OpenEntry[], known: readonly StoredMessage[] = []) {
  const byNumber = new Map<number, StoredMessage>();
  for (const stored of known) byNumber.set(stored.number, stored);
  for (const { record, sequence, messages, digests } of entries) {
    messages.forEach((message, index) => {
      const number = record.firstNumber + index;
      byNumber.set(number, { number, message, sequence, digest: digests?.[index] });
    });
  }
  return (number: number): StoredMessage => {
    const found = byNumber.get(number);
    if (!found) throw new InvalidValue(`its message ${number} is missing`);
    return found;
  };
}

async function stateOf(log: SessionLog, entries: readonly OpenEntry[], known: StoredState | undefined) {
  const last = entries.at(-1) as OpenEntry;
  const sequence = last.record.stateAt;
  if (sequence === 0) return last.state && { value: last.state, sequence: last.sequence };
  if (sequence === known?.sequence) return known;
  const value = (entries.find((entry) => entry.sequence === sequence) ?? (await log.entryAt(sequence)))?.state;
  if (!value) throw new InvalidValue('its state is missing');
  return { value, sequence };
}
