import type { Receipt } from '../check/evidence.js';
import type { CallKind, Order } from '../order.js';
import { Random } from '../random.js';
import type { Fleet } from '../rig/fleet.js';
import { PATIENCE_MS, until } from '../until.js';
import { AgentClients } from './invoke.js';

const KINDS: CallKind[] = ['plain', 'plain', 'plain', 'forbidden', 'disguised', 'risky'];
/** Like a pool of callers, the load holds back when this many are waiting. */
const MAX_IN_FLIGHT = 100;
/** After a failure a conversation may stay claimed for 12 s. */
const REST_MS = 13_000;

interface Conversation {
  readonly sessionId: string;
  turnsLeft: number;
  /** Set while its last invocation is one that failed. */
  restsUntil?: number | undefined;
}

/** Steady invocations, in conversations of several turns that move between the agents. */
export class Load {
  /** In the order in which they ended. */
  readonly receipts: Receipt[] = [];
  sent = 0;

  readonly #random: Random;
  readonly #clients = new AgentClients();
  readonly #inFlight = new Set<Promise<Receipt>>();
  #idle: Conversation[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly fleet: Fleet,
    private readonly options: { readonly seed: number; readonly rate: number },
  ) {
    this.#random = new Random(options.seed, 'load');
  }

  /** Sends `rate` invocations a second until it is paused. */
  start(rate = this.options.rate, shape: Partial<Order> = {}): void {
    this.pause();
    this.#timer = setInterval(() => {
      if (this.#inFlight.size < MAX_IN_FLIGHT) void this.send(shape);
    }, 1000 / rate);
  }

  pause(): void {
    clearInterval(this.#timer);
  }

  send(shape: Partial<Order> = {}): Promise<Receipt> {
    const index = this.#idle.findIndex(({ restsUntil = 0 }) => restsUntil <= Date.now());
    const turnsLeft = this.#random.between(2, 8);
    const [waiting] = index < 0 ? [] : this.#idle.splice(index, 1);
    return this.#invoke(waiting ?? { sessionId: `conversation-${this.sent}`, turnsLeft }, shape);
  }

  /** Waits for the invocations that are under way now. */
  async landed(): Promise<void> {
    await Promise.all(this.#inFlight);
  }

  /** Pauses, and goes on with each conversation that ended on a failure, which has to work. None is used again. */
  async endConversations(): Promise<void> {
    this.pause();
    await this.landed();
    const mend = async () => {
      const failed = this.#idle.filter(({ restsUntil }) => restsUntil);
      this.#idle = [];
      while (failed.length > 0) await Promise.all(failed.splice(0, 16).map((broken) => this.#invoke(broken, {})));
      return this.#idle.every(({ restsUntil }) => !restsUntil);
    };
    // The checker names the conversations that never worked again.
    await until('conversations to work again', mend, PATIENCE_MS / 2).catch(() => {});
    this.#idle = [];
  }

  close(): void {
    this.pause();
    this.#clients.close();
  }

  async #invoke(conversation: Conversation, shape: Partial<Order>): Promise<Receipt> {
    const random = this.#random;
    const calls = Array.from({ length: random.between(1, 2) }, () => random.pick(KINDS));
    const order = { id: `order${++this.sent}`, calls, toolMs: random.between(0, 20), ...shape };
    const agents = this.fleet.running('agent');
    agents.push(...agents.splice(0, this.sent % agents.length));

    const invoking = this.#clients.invoke(agents, conversation.sessionId, order);
    this.#inFlight.add(invoking);
    const receipt = await invoking;
    this.#inFlight.delete(invoking);
    this.receipts.push(receipt);
    conversation.restsUntil = receipt.failure && Date.now() + REST_MS;
    if (receipt.failure || --conversation.turnsLeft > 0) this.#idle.push(conversation);
    return receipt;
  }
}
