import type { StreamInfo } from '@nats-io/jetstream';
import type { Connection } from '../connection.js';

/** The share of a stream's limit that is left unused, for what other processes write between two looks. */
const RESERVE = 1 / 16;
/** The share of the free room that this process may use before it looks again. */
const ALLOWANCE = 1 / 64;
const LOOK_INTERVAL_MS = 1000;
/** A generous guess at what the server stores beside a message's data. */
const RECORD_OVERHEAD_BYTES = 512;

export class NoHeadroom extends Error {}

/**
 * Keeps a stream short of its `max_bytes`. Up to 2.10.4, nats-server counts a new message too small,
 * so a nearly full stream can accept it and drop its oldest one, whatever its discard policy says.
 */
export class Headroom {
  #allowance = 0;
  #lookedAt = 0;

  constructor(
    private readonly connection: Connection,
    private readonly look: () => Promise<StreamInfo>,
  ) {}

  /** Throws `NoHeadroom` rather than let a message of this size near the limit. */
  async take(dataBytes: number): Promise<void> {
    if (!this.connection.isOldServer) return;
    const bytes = dataBytes + RECORD_OVERHEAD_BYTES;
    if (bytes > this.#allowance || performance.now() - this.#lookedAt > LOOK_INTERVAL_MS) {
      const { config, state } = await this.look();
      const free = config.max_bytes > 0 ? config.max_bytes * (1 - RESERVE) - state.bytes : Infinity;
      this.#allowance = free * ALLOWANCE;
      this.#lookedAt = performance.now();
      if (bytes > free) throw new NoHeadroom('the stream is full');
    }
    this.#allowance -= bytes;
  }
}
