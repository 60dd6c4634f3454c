import { sizeOf } from 'hookbus/internal/values';
import { Refusal } from './failures.js';

const MAX_BACKLOG_BYTES = 64 * 1024 * 1024;
export const STALL_MS = 60_000;
/** About what a waiting message costs, however little it says. */
const OVERHEAD_BYTES = 256;
/** Once this many messages wait, a new one joins the last if it can, since a write costs far more than its bytes. */
const JOIN_FROM_WAITING = 8;
const MAX_JOINED_BYTES = 16 * 1024;

export interface Writer<T> {
  /** Calls `taken` once the connection has taken the message. */
  write(message: T, taken: () => void): void;
}

/** Gives one message that says what both do, if there is one. */
export type Join<T> = (earlier: T, later: T) => T | undefined;

/** What a caller has yet to read. An invocation never waits for its reader, so one that falls behind is cut off. */
export class Outbox<T> {
  readonly #waiting: { message: T; bytes: number }[] = [];
  #backlog = 0;
  /** Set while a write is under way. There is one at a time, because what the connection has buffered can't be dropped. */
  #stall: NodeJS.Timeout | undefined;
  #onIdle: (() => void) | undefined;

  constructor(
    private readonly writer: Writer<T>,
    private readonly controller: AbortController,
  ) {
    controller.signal.addEventListener('abort', () => this.#becomeIdle());
  }

  send(message: T, join?: Join<T>): void {
    if (this.#backlog > MAX_BACKLOG_BYTES) this.#cutOff(`fell ${MAX_BACKLOG_BYTES / 2 ** 20} MiB behind`);
    if (this.controller.signal.aborted) return;
    if (this.#stall) return this.#enqueue(message, join);
    this.#stall = setTimeout(() => this.#cutOff(`read nothing for ${STALL_MS / 1000} s`), STALL_MS);
    this.#write(message);
  }

  /** Resolves when the connection has taken everything, or the call was aborted. Only one may wait at a time. */
  async flush(): Promise<void> {
    if (this.#stall) await new Promise<void>((resolve) => (this.#onIdle = resolve));
  }

  #enqueue(message: T, join: Join<T> | undefined): void {
    const bytes = sizeOf(message);
    this.#backlog += bytes;
    const last = this.#waiting.length >= JOIN_FROM_WAITING ? this.#waiting.at(-1) : undefined;
    const joined = last && last.bytes + bytes <= MAX_JOINED_BYTES ? join?.(last.message, message) : undefined;
    if (last && joined) {
      last.message = joined;
      last.bytes += bytes;
    } else {
      this.#backlog += OVERHEAD_BYTES;
      this.#waiting.push({ message, bytes: bytes + OVERHEAD_BYTES });
    }
  }

  #write(message: T): void {
    try {
      this.writer.write(message, this.#writeNext);
    } catch (error) {
      // It may be running in a socket's callback, where an error would end the process.
      this.controller.abort(error);
    }
  }

  readonly #writeNext = (): void => {
    const next = this.#waiting.shift();
    if (!next) return this.#becomeIdle();
    this.#backlog -= next.bytes;
    this.#stall?.refresh();
    this.#write(next.message);
  };

  #becomeIdle(): void {
    this.#waiting.length = 0;
    clearTimeout(this.#stall);
    this.#stall = undefined;
    this.#onIdle?.();
    this.#onIdle = undefined;
  }

  #cutOff(fault: string): void {
    const message = `The caller ${fault}, so its call was ended. Read the stream as it comes.`;
    this.controller.abort(new Refusal('slow_reader', message));
  }
}
