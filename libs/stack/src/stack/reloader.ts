import { resolve } from 'node:path';
import { connectOperator, type Operator } from 'hookbus/bus';
import { messageOf } from 'hookbus/internal/lifecycle';
import { distinctServices, type RunningWorker, type Stack, type Started } from './stack.js';

const BY = 'hookbus dev';

export interface Reports {
  reloaded(file: string): void;
  /** The old workers go on. */
  refused(file: string, reason: string): void;
  /** The stack is of no more use. */
  broke(reason: string): void;
}

/** Replaces a file's workers. The old ones leave only when the new ones serve, so their hooks always bind. */
export class Reloader {
  /** Set before any reload has its turn. */
  #running!: Started;
  #queue: Promise<void>;
  #saves = 0;
  readonly #latest = new Map<string, AbortController>();

  constructor(
    private readonly stack: Stack,
    private readonly reports: Reports,
  ) {
    this.#queue = stack.started.then(
      (started) => {
        this.#running = started;
      },
      // Whoever started the stack reports that.
      () => this.stop(),
    );
  }

  /** A later save overtakes one that is still loading, and perhaps never would finish. */
  reload(file: string): void {
    this.#latest.get(file)?.abort();
    const attempt = new AbortController();
    this.#latest.set(file, attempt);
    this.#queue = this.#queue
      .then(() => this.#replace(file, attempt.signal))
      .catch((error: unknown) => this.reports.broke(messageOf(error)));
  }

  /** Gives up on what is still loading. */
  stop(): void {
    for (const attempt of this.#latest.values()) attempt.abort();
  }

  async #replace(file: string, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const old = this.#running.workers.filter(({ child }) => resolve(child.file) === resolve(file));
    const others = this.#running.workers.filter((worker) => !old.includes(worker));
    const taken = distinctServices(others);
    const save = ++this.#saves;
    const starts = await Promise.allSettled(old.map(() => this.stack.startWorker(file, { taken, save, signal })));
    const fresh = starts.flatMap((start) => (start.status === 'fulfilled' ? start.value : []));
    const failed = starts.find((start) => start.status === 'rejected');
    if (failed) {
      await this.#reinstate(old);
      await this.#retire(fresh);
      if (!signal.aborted) this.reports.refused(file, messageOf(failed.reason));
      return;
    }
    await this.#adopt([...others, ...fresh]);
    await this.#retire(old);
    this.reports.reloaded(file);
  }

  /** The agent requires the services by name, so other names need a new agent. */
  async #adopt(workers: readonly RunningWorker[]): Promise<void> {
    let { agent } = this.#running;
    const services = distinctServices(workers).sort();
    if (agent && services.join() !== distinctServices(this.#running.workers).sort().join()) {
      await agent.child.stop();
      agent = await this.stack.startAgent(services, agent);
    }
    this.#running = { ...this.#running, workers, agent };
  }

  /** A service that no file defines any more would fail closed for good. */
  async #retire(workers: readonly RunningWorker[]): Promise<void> {
    const kept = distinctServices(this.#running.workers);
    const gone = distinctServices(workers).filter((service) => !kept.includes(service));
    if (gone.length > 0)
      await this.#asOperator((operator) => Promise.all(gone.map((service) => operator.remove(service, { by: BY }))));
    await Promise.all(workers.map(({ child }) => child.stop()));
  }

  /** A worker that failed, or was overtaken by a later save, may have become current first. */
  async #reinstate([worker]: readonly RunningWorker[]): Promise<void> {
    const service = worker?.services[0];
    if (!worker || !service) return;
    await this.#asOperator(async (operator) => {
      const status = (await operator.services()).find(({ name, candidate }) => name === service && !candidate);
      const isStandingBy = status?.replicas.some(({ release, current }) => release === worker.release && !current);
      if (isStandingBy) await operator.promote(service, { release: worker.release, by: BY });
    });
  }

  async #asOperator(act: (operator: Operator) => Promise<unknown>): Promise<void> {
    const namespace = process.env.HOOKBUS_NAMESPACE || undefined;
    const operator = await connectOperator({ servers: this.#running.nats.url, namespace });
    await act(operator).finally(() => operator.close());
  }
}
