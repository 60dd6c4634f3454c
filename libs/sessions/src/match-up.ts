import type { Message } from 'hookbus';
import type { SessionChange } from 'hookbus/internal/contract';
import { isSameMessage } from 'hookbus/internal/events';
import type { StoredMessage } from './working-history.js';

/** How many messages may be stored after one that is still in use, beyond four times the history's length. */
const MAX_LAG = 64;

type Change = Pick<SessionChange, 'history' | 'added'>;

interface Match {
  /** The history. What is not stored yet is numbered from `nextNumber`, and has sequence 0. */
  readonly matched: StoredMessage[];
  /** What goes into the transcript: the added message as the hooks left it, so that a redaction holds there too. */
  readonly gained: StoredMessage[];
}

/** Tells the messages of a history that are stored already from those that are new. */
export function matchUp(stored: readonly StoredMessage[], change: Change, nextNumber: number): Match {
  const { history, added } = change;
  // What follows the last stored message is new, even if it repeats an earlier one.
  const anchor = findLastStored(stored.at(-1)?.message, change);
  const known = anchor >= 0 ? anchor + 1 : Math.max(history.length - 1, 0);
  // Reopening reads from the oldest message in use, so one that a hook keeps for good is stored anew now and then.
  const oldestNumber = nextNumber - 4 * history.length - MAX_LAG;

  // From the end, so that among equal messages the latest is taken, and the older records are let go.
  const found = history.map((): StoredMessage | undefined => undefined);
  let before = stored.length;
  for (let position = known - 1; position >= 0; position--) {
    let index = before - 1;
    while (index >= 0 && !isSameMessage((stored[index] as StoredMessage).message, history[position])) index--;
    if (index < 0) continue;
    before = index;
    found[position] = stored[index];
  }

  let number = nextNumber;
  const matched = history.map((message, position) => {
    const match = found[position];
    return match && match.number >= oldestNumber ? match : { number: number++, message, sequence: 0 };
  });
  const appended = matched.slice(known);
  const edited = () => matched.filter((_, position) => position < known && !found[position]);
  const gained = added
    ? (findAdded(appended, added) ?? findCopy(edited(), added))
    : anchor >= 0 && findStandIn(appended);
  return { matched, gained: gained ? [gained] : [] };
}

/** The position in the history of the message that was stored last, or -1 if a hook has edited or dropped it. */
function findLastStored(lastStored: Message | undefined, { history, added }: Change): number {
  const isLastStored = (message: Message | undefined) => lastStored !== undefined && isSameMessage(lastStored, message);
  const last = history.at(-1);
  const endsWithAdded = added && last?.role === added.role && (isSameMessage(added, last) || !isLastStored(last));
  const end = endsWithAdded ? history.length - 1 : history.length;
  return history.findLastIndex((message, position) => position < end && isLastStored(message));
}

function findAdded(appended: readonly StoredMessage[], added: Message): StoredMessage | undefined {
  return findCopy(appended, added) ?? appended.findLast(({ message }) => message.role === added.role);
}

function findCopy(messages: readonly StoredMessage[], added: Message): StoredMessage | undefined {
  return messages.findLast(({ message }) => isSameMessage(message, added));
}

/** Results that stand in for withheld ones fire no event. */
function findStandIn(appended: readonly StoredMessage[]): StoredMessage | undefined {
  return appended.slice(-1).find(({ message }) => message.content.some((block) => block.toolResult));
}
