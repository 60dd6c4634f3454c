import type { Connection } from 'hookbus/internal/bus/connection';
import { toErrorInfo } from 'hookbus/internal/events';

const MAX_INTERVAL_MS = 3_600_000;

/**
 * Prunes conversations from time to time. A stream's `max_age` can't do it: that goes by each record's own age, and so
 * would take the beginning of a conversation that is still going on.
 */
export class Retention {
  readonly #rules = new Set<string>();

  constructor(
    private readonly connection: Connection,
    private readonly prune: (agent: string, keepMs: number) => Promise<unknown>,
  ) {}

  has(agent: string, keepMs: number): boolean {
    return this.#rules.has(`${agent} ${keepMs}`);
  }

  start(agent: string, keepMs: number): void {
    this.#rules.add(`${agent} ${keepMs}`);
    void this.#sweep(agent, keepMs);
  }

  async #sweep(agent: string, keepMs: number): Promise<void> {
    if (this.connection.closed) return;
    await this.prune(agent, keepMs).catch((error: unknown) => {
      if (this.connection.closed) return;
      process.emitWarning(`Old conversations of ${agent} stay until the next try: ${toErrorInfo(error).message}`);
    });
    setTimeout(() => void this.#sweep(agent, keepMs), Math.min(keepMs / 4, MAX_INTERVAL_MS)).unref();
  }
}
