import { AfterInvocationEvent, type HookRegistry, readOptions } from 'hookbus';
import type { HistoryWriter } from 'hookbus/bus';
import { retentionSchema } from 'hookbus/internal/setup';
import { z } from 'zod';
import { natsSchema } from '../limits/options.js';
import { Provider, serviceOptionsSchema } from '../provider.js';
import { toRecord } from './record.js';

// It has one name, by which readers find its team's account on a confined server, and it may never fail an agent.
const optionsSchema = serviceOptionsSchema.pick({ version: true, agents: true, timeoutMs: true }).extend({
  /** The caller's attributes to keep, by which runs can be found, summed and erased. By default none. */
  attributes: z.array(z.string().min(1).max(64)).max(4, 'expected at most 4 names').readonly().default([]),
  /** How long records are kept, such as `90d`. If it is left out, a history keeps its setting, and a new one 30 days. */
  keep: retentionSchema.optional(),
  /** Whether to keep the hooks' reasons, which may quote the conversation. */
  reasons: z.boolean().default(true),
  /** Where the records are kept. */
  nats: natsSchema.default({}),
});

export type DecisionLogOptions = z.input<typeof optionsSchema>;

/** Keeps one record of each invocation in JetStream, for `hookbus decisions` and `hookbus usage`. */
export class DecisionLog extends Provider {
  readonly #options: z.output<typeof optionsSchema>;
  readonly #writes = new Set<Promise<unknown>>();
  #writer: Promise<HistoryWriter> | undefined;
  #closed = false;

  constructor(given: DecisionLogOptions = {}) {
    const options = readOptions('DecisionLog', optionsSchema, given);
    super('decision-log', { ...options, onFailure: 'continue' });
    this.#options = options;
  }

  registerHooks(registry: HookRegistry): void {
    const { attributes, reasons } = this.#options;
    registry.addObserver(
      AfterInvocationEvent,
      (event) => {
        const record = toRecord(event, attributes);
        const { signal } = event;
        const writing = this.#connect().then((writer) => writer.append(record, signal));
        this.#writes.add(writing);
        return writing.finally(() => this.#writes.delete(writing));
      },
      { name: 'record', content: false, withReasons: reasons, withTrail: true, ordered: false },
    );
  }

  /** Waits for the records that are on their way, and disconnects. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#writes);
    const writer = await this.#writer?.catch(() => undefined);
    await writer?.close();
  }

  #connect(): Promise<HistoryWriter> {
    if (this.#closed) throw new Error(`${this.name} is closed. Close it only after its agents and workers.`);
    const { nats, keep: keepMs } = this.#options;
    const namespace = nats.namespace ?? (process.env.HOOKBUS_NAMESPACE || undefined);
    this.#writer ??= import('hookbus/bus')
      .then(({ connectHistoryWriter }) => connectHistoryWriter({ ...nats, namespace, keepMs }))
      .catch((error: unknown) => {
        this.#writer = undefined;
        throw error;
      });
    return this.#writer;
  }
}
