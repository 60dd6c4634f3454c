import {
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  type HookRegistry,
  readOptions,
} from 'hookbus';
import { MCP_CLIENT_MODEL_ID } from 'hookbus/internal/events';
import { z } from 'zod';
import { Provider } from '../provider.js';
import { Meter } from './meter.js';
import { limitOptionsSchema } from './options.js';

const EVENTS = { invocations: BeforeInvocationEvent, modelCalls: BeforeModelCallEvent, toolCalls: BeforeToolCallEvent };

const optionsSchema = limitOptionsSchema
  .extend({
    counts: z.enum(['invocations', 'modelCalls', 'toolCalls']).default('invocations'),
    /** Globs. Only calls to these tools count. */
    tools: z.array(z.string()).readonly().optional(),
  })
  .refine(({ counts, tools }) => !tools || counts === 'toolCalls', 'tools needs counts: "toolCalls"');

export type RateLimitOptions = z.input<typeof optionsSchema>;

/** Lets each caller make so many invocations, model calls or tool calls in a window. */
export class RateLimit extends Provider {
  readonly #options: z.output<typeof optionsSchema>;
  readonly #meter: Meter;

  constructor(given: RateLimitOptions) {
    const options = readOptions('RateLimit', optionsSchema, given);
    super('rate-limit', options);
    this.#options = options;
    this.#meter = new Meter(this.name, options);
  }

  registerHooks(registry: HookRegistry): void {
    const { counts, tools } = this.#options;
    const meter = this.#meter;
    registry.addGuard(
      EVENTS[counts],
      async (event) => {
        if (counts === 'modelCalls' && 'modelId' in event && event.modelId === MCP_CLIENT_MODEL_ID) return;
        const unknown = meter.whyUnknown(event);
        if (unknown) {
          event.cancel = unknown;
          return;
        }
        const full = await meter.charge(event, 1, await meter.limitFor(event));
        if (full) event.cancel = `The rate limit is reached. Try again after ${meter.renewalOf(full)}.`;
      },
      { name: 'count', tools },
    );
  }

  /** Closes its connection to NATS, which would keep the process alive. */
  close(): Promise<void> {
    return this.#meter.close();
  }
}
