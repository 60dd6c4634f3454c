import type { JetStreamManager, JetStreamUsageAccountLimits, StreamInfo } from '@nats-io/jetstream';
import type { Connection } from '../connection.js';
import { MiB } from '../store-limits.js';
import { measureStore } from './measure-store.js';
import { sumReservations } from './old-server.js';

/** What conversations, queues and counters leave to the catalog and the claims. */
const RESERVE = { part: 1 / 32, most: 256 * MiB };
const MEASUREMENT_LIFE_MS = 60_000;
const MIN_MEASUREMENT_LIFE_MS = 2000;

/** An account's file storage, in bytes of one copy of its streams. */
interface AccountRoom {
  /** Infinite if the account has none. */
  readonly limit: number;
  readonly used: number;
  readonly reserved: number;
  readonly maxStreamBytes: number;
  readonly demandsMaxBytes: boolean;
}

export async function accountRoom(api: JetStreamManager, replicas: number): Promise<AccountRoom> {
  const account = await api.getAccountInfo();
  const tier = Object.entries(account.tiers ?? {}).find(([name]) => name === `R${replicas}`)?.[1];
  const usage: JetStreamUsageAccountLimits & { reserved_storage?: number } = tier ?? account;
  const { limits, storage, reserved_storage } = usage;
  // A tier's limit is for one copy, and a plain limit is for all copies together.
  const limit = tier ? limits.max_storage : limits.max_storage / replicas;
  return {
    limit: limit > 0 ? limit : Infinity,
    used: storage / replicas,
    reserved: reserved_storage ?? (await sumReservations(api)),
    maxStreamBytes: limits.storage_max_stream_bytes > 0 ? limits.storage_max_stream_bytes : Infinity,
    demandsMaxBytes: Boolean(limits.max_bytes_required),
  };
}

/**
 * Knows how much room the store has left. The server's own check comes too late: it refuses every stream at once,
 * the catalog too, and a cluster that is over its limit stops electing leaders and can't even delete a message.
 */
export class Capacity {
  static readonly #byConnection = new WeakMap<Connection, Capacity>();

  /** The streams of a connection share one, so that the store is measured once for them all. */
  static of(connection: Connection): Capacity {
    const capacity = Capacity.#byConnection.get(connection) ?? new Capacity(connection);
    Capacity.#byConnection.set(connection, capacity);
    return capacity;
  }

  #measurement: { size: Promise<number>; at: number } | undefined;
  /** Teams' queues share the server, but are missing from this account's figures. */
  readonly #inTeams = new Map<string, { bytes: number; at: number }>();

  private constructor(private readonly connection: Connection) {
    connection.on('reconnect', () => {
      this.#measurement = undefined;
    });
  }

  /** The bytes that streams of data may still add. `doubt` is for when the last answer would refuse a write. */
  async free(api: JetStreamManager, stream: StreamInfo, doubt: boolean): Promise<number> {
    const { manager } = this.connection;
    const { config, state } = stream;
    if (api === manager) return this.#freeIn(manager, stream, { doubt, holdsStream: true });
    this.#inTeams.set(config.name, { bytes: state.bytes, at: performance.now() });
    const inBoth = [api, manager].map((account) =>
      this.#freeIn(account, stream, { doubt, holdsStream: account === api }),
    );
    return Math.min(...(await Promise.all(inBoth)));
  }

  async #freeIn(
    api: JetStreamManager,
    stream: StreamInfo,
    { doubt, holdsStream }: { doubt: boolean; holdsStream: boolean },
  ): Promise<number> {
    const account = await accountRoom(api, stream.config.num_replicas);
    // There every stream has room of its own.
    if (account.demandsMaxBytes) return Infinity;
    // A cluster's figures for an account lag behind those for a stream.
    const used = Math.max(account.used, holdsStream ? stream.state.bytes : 0);
    if (account.limit < Infinity) return lessReserve(account.limit) - used;

    const age = performance.now() - (this.#measurement?.at ?? 0);
    if (!this.#measurement || age > (doubt ? MIN_MEASUREMENT_LIFE_MS : MEASUREMENT_LIFE_MS)) {
      const size = measureStore(this.connection, account);
      this.#measurement = { size, at: performance.now() };
      size.catch(() => (this.#measurement = undefined));
    }
    return lessReserve(await this.#measurement.size) - used - this.#bytesInTeams();
  }

  #bytesInTeams(): number {
    const recent = [...this.#inTeams.values()].filter(({ at }) => performance.now() - at < MEASUREMENT_LIFE_MS);
    return recent.reduce((sum, { bytes }) => sum + bytes, 0);
  }
}

function lessReserve(size: number): number {
  return size - Math.min(size * RESERVE.part, RESERVE.most);
}
