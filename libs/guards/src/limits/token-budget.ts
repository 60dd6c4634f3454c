import {
  AfterModelCallEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  type HookRegistry,
  readOptions,
} from 'hookbus';
import { MCP_CLIENT_MODEL_ID } from 'hookbus/internal/events';
import type { z } from 'zod';
import { Provider } from '../provider.js';
import { Meter } from './meter.js';
import { limitOptionsSchema } from './options.js';

const BYTES_PER_TOKEN = 4;
/** Next to the model: the estimate follows other hooks' edits of the request, and the charge precedes those of the reply. */
const PRIORITY = 1000;
/** In place of an estimate, for a step of the MCP gateway. */
const NO_MODEL = 'no model';

export type TokenBudgetOptions = z.input<typeof limitOptionsSchema>;

/** Lets each caller use so many model tokens in a window. */
export class TokenBudget extends Provider {
  readonly holdStream = false;
  readonly #meter: Meter;

  constructor(given: TokenBudgetOptions) {
    const options = readOptions('TokenBudget', limitOptionsSchema, given);
    super('token-budget', options);
    this.#meter = new Meter(this.name, options);
  }

  registerHooks(registry: HookRegistry): void {
    const estimateKey = `${this.name}:inputTokens`;
    registry.addGuard(
      BeforeInvocationEvent,
      async (event) => {
        // A prompt that is refused here stays out of the conversation. Without one, there may be no model call at all.
        if (event.messages.length > 0) await this.#admit(event, 1);
      },
      { name: 'admit' },
    );
    registry.addCallback(
      BeforeModelCallEvent,
      (event) => {
        event.notes[estimateKey] = event.modelId === MCP_CLIENT_MODEL_ID ? NO_MODEL : event.projectedInputTokens;
      },
      { name: 'estimate', priority: PRIORITY },
    );
    registry.addGuard(
      BeforeModelCallEvent,
      async (event) => {
        if (event.modelId !== MCP_CLIENT_MODEL_ID) await this.#admit(event, event.projectedInputTokens);
      },
      { name: 'check' },
    );
    registry.addCallback(
      AfterModelCallEvent,
      async (event) => {
        if (event.notes[estimateKey] === NO_MODEL) return;
        const tokens = tokensUsed(event, Number(event.notes[estimateKey] ?? 0));
        if (tokens > 0 && !this.#meter.whyUnknown(event)) await this.#meter.charge(event, tokens);
      },
      { name: 'charge', priority: PRIORITY },
    );
  }

  /** Closes its connection to NATS, which would keep the process alive. */
  close(): Promise<void> {
    return this.#meter.close();
  }

  async #admit(event: Parameters<Meter['read']>[0] & { cancel?: boolean | string }, needed: number): Promise<void> {
    const unknown = this.#meter.whyUnknown(event);
    if (unknown) {
      event.cancel = unknown;
      return;
    }
    const [tally, limit] = await Promise.all([this.#meter.read(event), this.#meter.limitFor(event)]);
    if (tally.used + needed <= limit) return;
    // The end customer reads this, so it holds no amount.
    event.cancel = `The token budget has too little left for this request. It renews at ${this.#meter.renewalOf(tally)}.`;
  }
}

function tokensUsed({ usage, outcome, error, stopResponse }: AfterModelCallEvent, estimatedInput: number): number {
  const { inputTokens = 0, outputTokens = 0, cacheReadInputTokens = 0, cacheWriteInputTokens = 0 } = usage ?? {};
  const reported = inputTokens + outputTokens + cacheReadInputTokens + cacheWriteInputTokens;
  if (reported > 0) return reported;
  // Neither a model that reports no usage, or zeros, nor hanging up on one makes a call free.
  if (error?.code === 'aborted') return estimatedInput;
  if (outcome !== 'ok') return 0;
  return (
    estimatedInput + Math.ceil(Buffer.byteLength(JSON.stringify(stopResponse?.message.content ?? [])) / BYTES_PER_TOKEN)
  );
}
