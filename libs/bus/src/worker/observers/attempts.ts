import type { JsMsg } from '@nats-io/jetstream';
import type { StoredQueue } from '../../observers/stored-queue.js';
import { isStoreFull } from '../../store/refusals.js';

const WRITE_PATIENCE_MS = 5000;

/**
 * What has become of an event's earlier deliveries. NATS only counts them, and so can't tell an event that ends its
 * worker's process from one that was waiting beside it. The notes lie in the queue's stream, and outlast the process.
 */
export class Attempts {
  /** How often the observer has failed on it. */
  failures = 0;
  /** How often it was started under suspicion, and never ended. */
  deaths = 0;
  /** The last delivery that ended in an orderly way. */
  #lastSettled = 0;
  #isStored = false;
  readonly #subject: string;

  constructor(
    private readonly queue: StoredQueue,
    private readonly message: JsMsg,
  ) {
    this.#subject = `${queue.prefix}.attempts.${message.seq}`;
  }

  /** Whether the delivery before this one ended without a word, as it does when a process dies. */
  get isSuspect(): boolean {
    return this.message.info.deliveryCount - 1 > this.#lastSettled;
  }

  async load(): Promise<void> {
    if (!this.message.redelivered) return;
    const note = await this.queue.stream.last(this.#subject);
    if (!note) return;
    this.#isStored = true;
    const [failures, deaths, lastSettled] = note.string().split(' ').map(Number);
    this.failures = failures || 0;
    this.deaths = deaths || 0;
    this.#lastSettled = lastSettled || 0;
  }

  /**
   * Counts a death in advance, as there is no chance to do so afterwards. Resolves with how many came before.
   * Where the store is too full for a note, every delivery that is not accounted for counts as one.
   */
  async begin(): Promise<number> {
    if (await this.#write(this.deaths + 1)) return this.deaths;
    return Math.max(this.deaths, this.message.info.deliveryCount - 2 - this.failures);
  }

  /** Notes that this delivery ended in an orderly way, and takes back what `begin` counted. */
  async settle({ failed }: { failed: boolean }): Promise<void> {
    const { deliveryCount } = this.message.info;
    if (failed) this.failures++;
    this.#lastSettled = deliveryCount;
    if (!(await this.#write(this.deaths)) && failed) this.failures = deliveryCount;
  }

  async forget(): Promise<void> {
    if (this.#isStored) await this.queue.stream.purge(this.#subject);
  }

  async #write(deaths: number): Promise<boolean> {
    const data = Buffer.from(`${this.failures} ${deaths} ${this.#lastSettled}`);
    try {
      await this.queue.stream.publish(
        { subject: this.#subject, data, isNote: true },
        AbortSignal.timeout(WRITE_PATIENCE_MS),
      );
      this.#isStored = true;
      return true;
    } catch (error) {
      if (isStoreFull(error)) return false;
      throw error;
    }
  }
}
