import type { Message } from 'hookbus';
import { messageSchema } from 'hookbus/internal/events';
import {
  assertFits,
  countJsonValues,
  fromPlainJson,
  InvalidValue,
  MAX_STORED_VALUES,
  toPlainJson,
} from 'hookbus/internal/values';
import type { MessageList, MessageList_Piece } from 'hookbus/proto/host';
import { reading } from './wire.js';

/** A message crosses the stream once. It then keeps its identity, so the bus too sends it only once. */

export function toWireList(messages: readonly Message[], known: readonly Message[]): MessageList {
  const pieces: MessageList_Piece[] = [];
  let places: Map<Message, number> | undefined;
  let next = 0;
  for (const message of messages) {
    const isNext = known[next] === message;
    if (!isNext && next < known.length) places ??= new Map(known.map((other, place) => [other, place]));
    const place = isNext ? next : places?.get(message);
    const last = pieces.at(-1)?.kind;
    if (place === undefined) pieces.push({ kind: { $case: 'json', value: toPlainJson(message) } });
    else if (isNext && last?.$case === 'kept') last.value.count++;
    else pieces.push({ kind: { $case: 'kept', value: { start: place, count: 1 } } });
    if (place !== undefined) next = place + 1;
  }
  return { pieces };
}

/** Checks each message that is new. */
export function fromWireList(what: string, { pieces }: MessageList, known: readonly Message[]): Message[] {
  let valuesLeft = MAX_STORED_VALUES;
  // Otherwise a few bytes could stand for a list of any length.
  let keepsLeft = known.length;
  return pieces.flatMap(({ kind }, index) =>
    reading(`${what}, in piece ${index + 1},`, () => {
      if (!kind) throw new InvalidValue('it is empty. Set kept or json');
      if (kind.$case === 'json') {
        valuesLeft -= countJsonValues(kind.value, valuesLeft);
        const message = fromPlainJson(kind.value, MAX_STORED_VALUES);
        assertFits(messageSchema, message);
        return message;
      }
      const { start, count } = kind.value;
      keepsLeft -= count;
      if (start + count <= known.length && keepsLeft >= 0) return known.slice(start, start + count);
      throw new InvalidValue(`it keeps more than the ${known.length} messages of the history`);
    }),
  );
}
