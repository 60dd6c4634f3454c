import type { Receipt } from '../check/evidence.js';
import type { CallKind, Order } from '../order.js';
import { Random } from '../random.js';
import type { Fleet } from '../rig/fleet.js';
import type { Member } from '../rig/member.js';
import { PATIENCE_MS, until } from '../until.js';
import { AgentClients } from './invoke.js';

const SHARES: Record<CallKind, number> = { plain: 7, forbidden: 2, disguised: 2, risky: 3, approved: 1, declined: 1 };
const KINDS = Object.entries(SHARES).flatMap(([kind, share]) => Array<CallKind>(share).fill(kind as CallKind));
/** Like a pool of callers, the load holds back when this many are waiting. */
const MAX_IN_FLIGHT = 100;
/** After a failure a conversation may stay claimed for 12 s. */
const REST_MS = 13_000;
/** The longest that a manager takes to answer, so that pauses reach into faults and out of them. */
const THINKING_MS = 2000;

interface Conversation {
  readonly sessionId: string;
  turnsLeft: number;
  restsUntil?: number;
  last?: Receipt;
}

/** Steady invocations, in conversations of several turns that move between the agents. */
export class Load {
  /** In the order in which they ended. */
  readonly receipts: Receipt[] = [];
  sent = 0;

  readonly #random: Random;
  readonly #clients: AgentClients;
  readonly #inFlight = new Set<Promise<Receipt>>();
  #idle: Conversation[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly fleet: Fleet,
    private readonly options: { readonly seed: number; readonly rate: number },
  ) {
    this.#random = new Random(options.seed, 'load');
    this.#clients = new AgentClients(fleet.tokens);
  }

  /** Sends `rate` invocations a second until it is paused. */
  start(rate = this.options.rate, shape?: Partial<Order>): void {
    this.pause();
    this.#timer = setInterval(() => {
      if (this.#inFlight.size < MAX_IN_FLIGHT) void this.send(shape);
    }, 1000 / rate);
  }

  pause(): void {
    clearInterval(this.#timer);
  }

  /** Goes on with a conversation, or starts one. Without a shape, that may be a manager's answer to a pause. */
  send(shape?: Partial<Order>): Promise<Receipt> {
    const index = this.#idle.findIndex(
      ({ restsUntil = 0, last }) => restsUntil <= Date.now() && !(shape && last?.questions),
    );
    const turnsLeft = this.#random.between(2, 8);
    const [waiting] = index < 0 ? [] : this.#idle.splice(index, 1);
    return this.#goOn(waiting ?? { sessionId: `conversation-${this.sent}`, turnsLeft }, shape);
  }

  /** Starts a conversation that ends with its first success. */
  sendOnce(shape: Partial<Order>): Promise<Receipt> {
    return this.#goOn({ sessionId: `conversation-${this.sent}`, turnsLeft: 1 }, shape);
  }

  /** Sends to an agent that stores no conversations. */
  sendTo(agent: Member, shape: Partial<Order>): Promise<Receipt> {
    this.sent++;
    return this.#track(this.#clients.invoke([agent], undefined, this.#order(shape)));
  }

  /** Waits for the invocations that are under way now. */
  async landed(): Promise<void> {
    await Promise.all(this.#inFlight);
  }

  /** Pauses, and goes on with each conversation that failed or awaits an answer, which has to work. None is used again. */
  async endConversations(): Promise<void> {
    this.pause();
    await this.landed();
    const mend = async () => {
      const unfinished = this.#idle.filter(isUnfinished);
      this.#idle = [];
      while (unfinished.length > 0) await Promise.all(unfinished.splice(0, 16).map((one) => this.#goOn(one)));
      return !this.#idle.some(isUnfinished);
    };
    // The checker names the conversations that never worked again.
    await until('conversations to work again', mend, PATIENCE_MS / 2).catch(() => {});
    this.#idle = [];
  }

  close(): void {
    this.pause();
    this.#clients.close();
  }

  async #goOn(conversation: Conversation, shape?: Partial<Order>): Promise<Receipt> {
    const { sessionId, last } = conversation;
    const agents = this.fleet.running('agent');
    agents.push(...agents.splice(0, ++this.sent % agents.length));
    const thinkingMs = this.#random.between(0, THINKING_MS);

    const receipt = await this.#track(
      last?.questions
        ? this.#clients.resume(agents, last)
        : this.#clients.invoke(agents, sessionId, this.#order(shape)),
    );
    conversation.last = receipt;
    conversation.restsUntil = Date.now() + (receipt.failure ? REST_MS : receipt.questions ? thinkingMs : 0);
    if (isUnfinished(conversation) || --conversation.turnsLeft > 0) this.#idle.push(conversation);
    return receipt;
  }

  #order(shape?: Partial<Order>): Order {
    const random = this.#random;
    const calls = Array.from({ length: random.between(1, 2) }, () => random.pick(KINDS));
    return { id: `order${this.sent}`, calls, toolMs: random.between(0, 20), ...shape };
  }

  async #track(invoking: Promise<Receipt>): Promise<Receipt> {
    this.#inFlight.add(invoking);
    const receipt = await invoking;
    this.#inFlight.delete(invoking);
    this.receipts.push(receipt);
    return receipt;
  }
}

function isUnfinished({ last }: Conversation): boolean {
  return Boolean(last?.failure ?? last?.questions);
}
