import type { Message } from 'hookbus';
import { type Conversation } from 'hookbus/host';
import { readHistory, readState } from 'hookbus/internal/engine';
import { copyMessage, isSameMessage } from 'hookbus/internal/events';
import { copy, type Fields } from 'hookbus/internal/values';

/** A value that the caller may edit, and the engine's value that it stands for. */
interface Lent<T> {
  readonly value: T;
  readonly inPlaceOf: unknown;
}

/**
 * An agent's conversation. Caches share the engine's values and know them by identity, so the caller gets copies, which
 * are made on request. An agent whose caller never looks pays nothing for the length of its history.
 */
export class OwnConversation {
  readonly #current: Conversation = { history: [], pending: undefined, state: undefined };
  #messages: Lent<Message[]> | undefined;
  #state: Lent<Fields> | undefined;

  get pending(): Conversation['pending'] {
    return this.#current.pending;
  }

  get messages(): Message[] {
    const { history } = this.#current;
    if (this.#messages?.inPlaceOf !== history) this.#messages = { value: history.map(copyMessage), inPlaceOf: history };
    return this.#messages.value;
  }

  set messages(value: Message[]) {
    this.#messages = { value, inPlaceOf: this.#current.history };
  }

  get state(): Fields {
    const { state } = this.#current;
    if (!this.#state || this.#state.inPlaceOf !== state) this.#state = { value: copy(state ?? {}), inPlaceOf: state };
    return this.#state.value;
  }

  set state(value: Fields) {
    this.#state = { value, inPlaceOf: this.#current.state };
  }

  /** Takes in the caller's edits, and gives what the engine is to work on. Throws an `AgentError` for a bad edit. */
  forEngine(): Conversation {
    const current = this.#current;
    const history = this.#messages?.inPlaceOf === current.history && withEdits(current.history, this.#messages.value);
    const state = this.#state && this.#state.inPlaceOf === current.state && readState(this.#state.value);
    if (history) current.history = history;
    if (state) current.state = state;
    this.#messages = this.#state = undefined;
    return current;
  }
}

/** The messages that the caller left alone keep their identity. */
function withEdits(history: Message[], edited: Message[]): Message[] {
  const isKept = (original: Message | undefined, index: number) => !!original && isSameMessage(original, edited[index]);
  if (Array.isArray(edited) && edited.length === history.length && history.every(isKept)) return history;
  return readHistory(edited).map(
    (message, index) => (isKept(history[index], index) ? history[index] : message) as Message,
  );
}
