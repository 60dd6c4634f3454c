import type { Message, Pending } from 'hookbus';
import { fromRuns } from 'hookbus/internal/bus/wire';
import { checkToolPairs } from 'hookbus/internal/events';
import { type Fields, InvalidValue } from 'hookbus/internal/values';
import type { Entry, SessionLog } from './session-log.js';

export interface StoredMessage {
  readonly number: number;
  readonly message: Message;
  /** Of the record that holds it, or 0 while that has yet to be written. */
  sequence: number;
}

export interface StoredState {
  readonly value: Fields;
  /** Of the record that holds it. */
  readonly sequence: number;
}

export interface Contents {
  readonly history: StoredMessage[];
  /** What the records that were read added to the transcript. */
  transcript(): Message[];
  readonly pending: Pending | undefined;
  readonly state: StoredState | undefined;
  readonly nextNumber: number;
}

/** Reads a log from `from` to its `last` entry. Throws `InvalidValue` if something is missing. */
export async function readContents(log: SessionLog, from: number, last: Entry): Promise<Contents> {
  const stored = new Map<number, StoredMessage>();
  const transcript: number[] = [];
  let pending: Pending | undefined;
  let state: StoredState | undefined;
  let nextNumber = 0;
  for await (const entry of log.entries(from, last)) {
    nextNumber = entry.record.firstNumber;
    for (const message of entry.messages)
      stored.set(nextNumber, { number: nextNumber++, message, sequence: entry.sequence });
    for (const number of entry.record.transcript) transcript.push(number);
    pending = entry.pending;
    if (entry.state) state = { value: entry.state, sequence: entry.sequence };
  }
  const { stateAt } = last.record;
  if (state?.sequence !== (stateAt || last.sequence)) {
    state = stateAt ? { value: await log.stateAt(stateAt), sequence: stateAt } : undefined;
  }

  const find = (number: number) => {
    const found = stored.get(number);
    if (!found) throw new InvalidValue(`its message ${number} is missing`);
    return found;
  };
  const history = fromRuns(last.record.history, find);
  checkToolPairs(history.map(({ message }) => message));
  return {
    history,
    pending,
    state,
    nextNumber,
    transcript() {
      if (transcript.length !== last.record.transcriptLength) throw new InvalidValue('some of its records are missing');
      return transcript.map((number) => find(number).message);
    },
  };
}
