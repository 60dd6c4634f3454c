import type * as strands from '@strands-agents/sdk';
import { type Message, type Pending, toolUsesOf } from 'hookbus';
import type { Conversation } from 'hookbus/host';
import { copy, decodeJson, encodeJson, type Fields, MAX_STORED_VALUES, reconcile } from 'hookbus/internal/values';
import { fromStrandsMessage, toolUseBlocksOf, toStrandsMessage } from './content.js';

const STATE_KEY = 'hookbus:state';

/** The conversation as hooks see it. It is read afresh for each event, as Strands' own hooks may edit it. */
export class Transcript implements Conversation {
  pending: Pending | undefined;
  /** Strands appends a reply that calls tools only once they have run. Hooks see it, and what follows it, at once. */
  ahead: strands.Message[] = [];

  /** By tracking id. An unchanged message keeps its identity, so the bus sends it only once. */
  readonly #views = new Map<string, Message>();
  /** The message that the engine is about to add, which should keep Strands' own form. */
  #offered: strands.Message[] = [];
  #lastRead: Message[] | undefined;
  #state: Fields | undefined;

  constructor(private readonly agent: strands.Agent) {
    const stored = agent.appState.get(STATE_KEY) as string | undefined;
    if (stored !== undefined) this.#state = decodeJson(stored, undefined, MAX_STORED_VALUES) as Fields;
  }

  get state(): Fields | undefined {
    return this.#state;
  }

  /** Each change goes to `appState` at once, as Strands may save its session at any message. */
  set state(state: Fields | undefined) {
    if (state !== this.#state) this.agent.appState.set(STATE_KEY, encodeJson(state));
    this.#state = state;
  }

  readonly view = (message: strands.Message): Message => {
    const known = this.#views.get(message.trackingId);
    const current = fromStrandsMessage(message);
    const view = known ? (reconcile(known, current) as Message) : copy(current);
    this.#views.set(message.trackingId, view);
    return view;
  };

  /** The view of a message that is not in the conversation yet. */
  offer(message: strands.Message): Message {
    this.#offered = [message];
    return this.view(message);
  }

  /** Makes `view` the one that hooks get for this message, for as long as the two are equal. */
  remember(message: strands.Message, view: Message): void {
    this.#views.set(message.trackingId, view);
  }

  /** `views` in Strands' form. What no hook has changed is the very message that it was. */
  restore(views: readonly Message[], originals: readonly strands.Message[]): strands.Message[] {
    const unchanged = new Map(originals.map((message) => [this.view(message), message]));
    return views.map((view) => unchanged.get(view) ?? toStrandsMessage(view, originals.findLast(makesCallsOf(view))));
  }

  get history(): Message[] {
    this.#lastRead = [...this.agent.messages, ...this.ahead].map(this.view);
    return this.#lastRead;
  }

  set history(history: Message[]) {
    if (history === this.#lastRead) return;
    const { messages } = this.agent;
    const restored = this.restore(history, [...this.#offered, ...messages, ...this.ahead]);
    const [calling] = this.ahead;
    const start = calling ? restored.findLastIndex(makesCallsOf(this.view(calling))) : -1;
    this.ahead = start < 0 ? [] : restored.splice(start);
    messages.splice(0, messages.length, ...restored);
  }

  catchUp(): void {
    this.agent.messages.push(...this.ahead.splice(0));
  }
}

export function withdrawMessage({ messages }: strands.Agent, message: strands.Message): void {
  const place = messages.lastIndexOf(message);
  if (place >= 0) messages.splice(place, 1);
}

function makesCallsOf(view: Message): (message: strands.Message) => boolean {
  const ids = toolUsesOf(view).map(({ toolUseId }) => toolUseId);
  return (message) => toolUseBlocksOf(message).some(({ toolUseId }) => ids.includes(toolUseId));
}
