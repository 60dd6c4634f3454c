import type { Message, Pending } from 'hookbus';
import type { Conversation } from 'hookbus/host';
import { readPending, readState } from 'hookbus/internal/engine';
import { checkToolPairs } from 'hookbus/internal/events';
import { decodeJson, encodeJson, type Fields, MAX_STORED_VALUES } from 'hookbus/internal/values';
import type { MessageList, StepsRequest_Begin, StepsResponse } from 'hookbus/proto/host';
import { fromWireList, toWireList } from './message-lists.js';
import { reading } from './wire.js';

type Changes = Pick<StepsResponse, 'history' | 'pause' | 'state'>;

/** The engine's copy of a conversation that the caller holds. Each end tells the other only what it has changed. */
export class SharedConversation {
  /** Replicas know a conversation by this object, so it lasts from one invocation to the next. */
  readonly own: Conversation = { history: [] };
  #told: Conversation = { history: [] };

  /** The history as the caller knows it. */
  get known(): readonly Message[] {
    return this.#told.history;
  }

  /** Never what was kept here: an answer that was used elsewhere must not find its question again. */
  restore({ pause, state }: StepsRequest_Begin): void {
    const decode = (what: string, text: string) => reading(what, () => decodeJson(text, undefined, MAX_STORED_VALUES));
    this.own.pending = pause ? readPending(decode('pause', pause) as Pending) : undefined;
    this.own.state = state ? readState(decode('state', state) as Fields) : undefined;
    this.#told = { ...this.own };
  }

  edit(list: MessageList): void {
    const history = fromWireList('history', list, this.known);
    reading('history', () => checkToolPairs(history));
    this.own.history = this.#told.history = history;
  }

  takeChanges(): Changes {
    const told = this.#told;
    const { history, pending, state } = this.own;
    this.#told = { history, pending, state };
    const encode = (value: unknown) => (value === undefined ? '' : encodeJson(value));
    return {
      history: history === told.history ? undefined : toWireList(history, told.history),
      pause: pending === told.pending ? undefined : encode(pending),
      state: state === told.state ? undefined : encode(state),
    };
  }
}
