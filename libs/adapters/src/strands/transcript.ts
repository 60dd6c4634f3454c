import type * as strands from '@strands-agents/sdk';
import { type Message, toolUsesOf } from 'hookbus';
import { copy, reconcile } from 'hookbus/internal/values';
import { fromStrandsMessage, toolUseBlocksOf, toStrandsMessage } from './content.js';

/** The conversation as hooks see it. It is read afresh for each event, as Strands' own hooks may edit it. */
export class Transcript {
  /** Strands appends a reply that calls tools only once they have run. Hooks see it, and what follows it, at once. */
  ahead: strands.Message[] = [];

  /** By tracking id. An unchanged message keeps its identity, so the bus sends it only once. */
  readonly #views = new Map<string, Message>();

  constructor(private readonly agent: strands.Agent) {}

  readonly view = (message: strands.Message): Message => {
    const known = this.#views.get(message.trackingId);
    const current = fromStrandsMessage(message);
    const view = known ? (reconcile(known, current) as Message) : copy(current);
    this.#views.set(message.trackingId, view);
    return view;
  };

  /** `views` in Strands' form. What no hook has changed is the very message that it was. */
  restore(views: readonly Message[], originals: readonly strands.Message[]): strands.Message[] {
    const unchanged = new Map(originals.map((message) => [this.view(message), message]));
    return views.map((view) => unchanged.get(view) ?? toStrandsMessage(view, originals.findLast(makesCallsOf(view))));
  }

  read(): Message[] {
    return [...this.agent.messages, ...this.ahead].map(this.view);
  }

  write(history: readonly Message[]): void {
    const { messages } = this.agent;
    const restored = this.restore(history, [...messages, ...this.ahead]);
    const [calling] = this.ahead;
    const start = calling ? restored.findLastIndex(makesCallsOf(this.view(calling))) : -1;
    this.ahead = start < 0 ? [] : restored.splice(start);
    messages.splice(0, messages.length, ...restored);
  }

  withdraw(message: strands.Message): void {
    const place = this.agent.messages.lastIndexOf(message);
    if (place >= 0) this.agent.messages.splice(place, 1);
  }

  catchUp(): void {
    this.agent.messages.push(...this.ahead.splice(0));
  }
}

function makesCallsOf(view: Message): (message: strands.Message) => boolean {
  const ids = toolUsesOf(view).map(({ toolUseId }) => toolUseId);
  return (message) => toolUseBlocksOf(message).some(({ toolUseId }) => ids.includes(toolUseId));
}
