import { sizeOf } from 'hookbus/internal/values';
import { Refusal } from './failures.js';

const MAX_BACKLOG_BYTES = 64 * 1024 * 1024;
export const STALL_MS = 60_000;
/** About what a waiting message costs, however little it says. */
const OVERHEAD_BYTES = 256;

export interface Writer<T> {
  /** Calls `taken` when the connection has room for another message. */
  write(message: T, taken: () => void): void;
}

/** What a caller has yet to read. An invocation never waits for its reader, so one that falls behind is cut off. */
export class Outbox<T> {
  #waiting: T[] = [];
  #backlog = 0;
  #sending: Promise<void> | undefined;

  constructor(
    private readonly writer: Writer<T>,
    private readonly controller: AbortController,
  ) {}

  send(message: T): void {
    if (this.#backlog > MAX_BACKLOG_BYTES) this.#cutOff(`fell ${MAX_BACKLOG_BYTES / 2 ** 20} MiB behind`);
    if (this.controller.signal.aborted) return;
    this.#backlog += weigh(message);
    this.#waiting.push(message);
    this.#sending ??= this.#sendAll();
  }

  /** Resolves when the connection has taken everything, or the call was aborted. */
  async flush(): Promise<void> {
    await this.#sending;
  }

  /** One write at a time, because what the connection has buffered can't be dropped. */
  async #sendAll(): Promise<void> {
    while (this.#waiting.length > 0) {
      for (const message of this.#waiting.splice(0)) {
        if (!this.controller.signal.aborted) await this.#write(message);
        this.#backlog -= weigh(message);
      }
    }
    this.#sending = undefined;
  }

  #write(message: T): Promise<void> {
    const { signal } = this.controller;
    return new Promise((resolve) => {
      const stall = setTimeout(() => this.#cutOff(`read nothing for ${STALL_MS / 1000} s`), STALL_MS);
      const done = () => {
        clearTimeout(stall);
        signal.removeEventListener('abort', done);
        resolve();
      };
      signal.addEventListener('abort', done);
      this.writer.write(message, done);
    });
  }

  #cutOff(fault: string): void {
    const message = `The caller ${fault}, so its call was ended. Read the stream as it comes.`;
    this.controller.abort(new Refusal('slow_reader', message));
  }
}

function weigh(message: unknown): number {
  return sizeOf(message) + OVERHEAD_BYTES;
}
