import type { JetStreamManager, StreamInfo } from '@nats-io/jetstream';
import type { Connection } from '../connection.js';
import { isOldServer } from '../server-version.js';
import { MiB, RULES } from '../store-limits.js';
import { Capacity } from './capacity.js';
import { usableBytes } from './old-server.js';
import { NoHeadroom } from './refusals.js';

/** The share of a stream's room that this process may use before it looks again, as others write too. */
const ALLOWANCE = 1 / 64;
const LOOK_INTERVAL_MS = 1000;
/** A generous guess at what the server stores beside a message's data. */
const RECORD_OVERHEAD_BYTES = 512;
/** On a large store, a stream need leave no more than this to the others. */
const MOST_LEFT_FREE = 1024 * MiB;

/** What is needed of a `Stream` to tell how much room it has. */
interface MeasuredStream {
  readonly connection: Connection;
  readonly kind: keyof typeof RULES;
  readonly api: () => Promise<JetStreamManager>;
  info(): Promise<StreamInfo>;
}

/** Keeps a stream within its limit and its share of the store. While there is room, no write waits for it. */
export class Headroom {
  #room = 0;
  #allowance = 0;
  #taken = 0;
  #storeFree = Infinity;
  #lookedAt = 0;
  #looking: Promise<void> | undefined;

  constructor(private readonly stream: MeasuredStream) {}

  /** Throws `NoHeadroom` if a message of this size doesn't fit. */
  async take(dataBytes: number): Promise<void> {
    const { kind, connection } = this.stream;
    if (!RULES[kind].bytesPerFreeByte && !isOldServer(connection)) return;
    const bytes = dataBytes + RECORD_OVERHEAD_BYTES;
    if (bytes > this.#allowance) {
      await this.#look(false);
      // The store may have been given more room since it was measured.
      if (bytes > this.#room) await this.#look(true);
      if (bytes > this.#room) throw new NoHeadroom('the store has no room for it');
    } else if (performance.now() - this.#lookedAt > LOOK_INTERVAL_MS) {
      this.#look(false).catch(() => {});
    }
    this.#taken += bytes;
    this.#room -= bytes;
    this.#allowance -= bytes;
  }

  /** Whether a message of this size would fit if the stream held nothing else. */
  async fitsAlone(dataBytes: number): Promise<boolean> {
    const info = await this.stream.info();
    const share = await this.#shareOfStore(info, true, 0);
    return dataBytes + RECORD_OVERHEAD_BYTES <= Math.min(limitOf(this.stream, info), share);
  }

  #look(doubt: boolean): Promise<void> {
    this.#looking ??= this.#update(doubt).finally(() => {
      this.#looking = undefined;
      this.#lookedAt = performance.now();
    });
    return this.#looking;
  }

  async #update(doubt: boolean): Promise<void> {
    const takenBefore = this.#taken;
    const info = await this.stream.info();
    const room = Math.min(limitOf(this.stream, info) - info.state.bytes, await this.#shareOfStore(info, doubt));
    this.#room = room - (this.#taken - takenBefore);
    this.#allowance = this.#room * ALLOWANCE;
  }

  /** How much the stream may add to `keptBytes`, once the rest of it has gone. */
  async #shareOfStore(info: StreamInfo, doubt: boolean, keptBytes = info.state.bytes): Promise<number> {
    const { kind, connection, api } = this.stream;
    const ratio = RULES[kind].bytesPerFreeByte;
    if (!ratio) return Infinity;
    // A stream can be written while the cluster as a whole has no leader to ask. The last answer then stands.
    this.#storeFree = await Capacity.of(connection)
      .free(await api(), info, doubt)
      .catch(() => this.#storeFree);
    const free = this.#storeFree + info.state.bytes - keptBytes;
    return Math.max((ratio * free - keptBytes) / (1 + ratio), free - MOST_LEFT_FREE);
  }
}

/** The most that a stream may hold, however large the store. */
function limitOf({ connection, kind }: MeasuredStream, { config }: StreamInfo): number {
  return config.max_bytes > 0 ? usableBytes(connection, config.max_bytes) : RULES[kind].defaultLimit;
}
