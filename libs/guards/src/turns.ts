import PQueue from 'p-queue';

/** Runs tasks with the same key one after another. */
export class Turns {
  readonly #queues = new Map<string, PQueue>();

  take<T>(key: string, task: () => Promise<T>): Promise<T> {
    const queue = this.#queues.get(key) ?? new PQueue({ concurrency: 1 }).on('idle', () => this.#queues.delete(key));
    this.#queues.set(key, queue);
    return queue.add(task);
  }
}
