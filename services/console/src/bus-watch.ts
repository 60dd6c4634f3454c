import { setTimeout as delay } from 'node:timers/promises';
import { type ConnectOptions, connectOperator, type Logger, type Operator } from 'hookbus/bus';
import { untilAborted } from 'hookbus/internal/async';

const INTERVAL_MS = 1000;
const PATIENCE_MS = 3000;

/** Keeps reading the catalog. An open connection would not show that JetStream answers. */
export class BusWatch {
  isUp = true;
  readonly #stopped = new AbortController();

  constructor(
    private readonly operator: Operator,
    private readonly nats: ConnectOptions,
    private readonly logger: Logger | undefined,
  ) {
    void this.#watch();
  }

  stop(): void {
    this.#stopped.abort();
  }

  async #read(): Promise<void> {
    await this.operator.log().catch(async () => {
      // NATS may be back without its store. Connecting makes the catalog again, and an empty bus has nobody else to do so.
      await (await connectOperator(this.nats)).close();
      await this.operator.log();
    });
  }

  async #watch(): Promise<void> {
    const { signal } = this.#stopped;
    while (!signal.aborted) {
      const isUp = await untilAborted(AbortSignal.timeout(PATIENCE_MS), this.#read()).then(
        () => true,
        () => false,
      );
      if (signal.aborted) return;
      if (isUp && !this.isUp) this.logger?.info({}, 'NATS answers again');
      if (!isUp && this.isUp) this.logger?.warn({}, 'NATS does not answer');
      this.isUp = isUp;
      await delay(INTERVAL_MS, undefined, { signal }).catch(() => {});
    }
  }
}
