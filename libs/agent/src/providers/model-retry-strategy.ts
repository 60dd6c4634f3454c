import { AfterModelCallEvent, type HookProvider, type HookRegistry, readOptions } from 'hookbus';
import { builtIn } from 'hookbus/internal/contract';
import { z } from 'zod';

const optionsSchema = z.strictObject({
  /** Counts the first attempt too. Keep it within the agent's own `maxAttempts`. */
  maxAttempts: z.int().positive().default(6),
  /** The longest wait before the second attempt. It doubles with each further one. */
  initialDelayMs: z.number().min(0).default(1000),
  maxDelayMs: z.number().min(0).max(600_000).default(30_000),
});

/** Retries a model call that was throttled or met a passing fault. */
export class ModelRetryStrategy implements HookProvider {
  readonly name = 'model-retry';
  readonly priority = -1000;
  readonly holdStream = false;
  readonly #options: z.output<typeof optionsSchema>;

  constructor(options: z.input<typeof optionsSchema> = {}) {
    this.#options = readOptions('ModelRetryStrategy', optionsSchema, options);
  }

  registerHooks(registry: HookRegistry): void {
    const backOff = builtIn((event: AfterModelCallEvent) => this.#backOff(event), {
      isIdle: (event: AfterModelCallEvent) => !isPassing(event),
    });
    registry.addCallback(AfterModelCallEvent, backOff, { name: 'back-off' });
  }

  #backOff(event: AfterModelCallEvent): void {
    const { maxAttempts, initialDelayMs, maxDelayMs } = this.#options;
    const handled = event.stopResponse || event.retry;
    if (!isPassing(event) || handled || event.attempt >= maxAttempts) return;
    const ceiling = Math.min(initialDelayMs * 2 ** (event.attempt - 1), maxDelayMs);
    // Jitter keeps agents that were throttled together from coming back together.
    event.retry = { afterMs: ceiling * (0.5 + Math.random() / 2) };
  }
}

function isPassing({ error }: AfterModelCallEvent): boolean {
  return error?.code === 'throttled' || error?.code === 'transient';
}
