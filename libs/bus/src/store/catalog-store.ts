import { setTimeout as delay } from 'node:timers/promises';
import { DiscardPolicy, jetstream, type StreamInfo } from '@nats-io/jetstream';
import { type KV, type KvEntry, Kvm } from '@nats-io/kv';
import { catalogApiPrefix, catalogBucket } from '../account-layout.js';
import type { Connection } from '../connection.js';
import { MiB } from '../store-limits.js';
import { CatalogOverflow, type HeldWrite, latest } from './catalog-overflow.js';
import { throughElection } from './election.js';
import { CutOffWatch, formerLeaseMs, whyStale } from './quorum.js';
import { isConflict, isStoreFull } from './refusals.js';
import { Stream } from './stream.js';

const MOVE_BACK_INTERVAL_MS = 1000;

/** The JetStream key-value bucket that holds the catalog. It knows keys and bytes, and not what they mean. */
export class CatalogStore {
  readonly #stream: Stream;
  readonly #overflow: CatalogOverflow;
  readonly #watch: CutOffWatch;
  #movedBackAt = -Infinity;

  /** A team reaches only its own keys. */
  static async open(connection: Connection): Promise<CatalogStore> {
    const { role, nats, namespace, manager } = connection;
    const isTeam = role === 'team';
    const js = isTeam
      ? jetstream(nats, { ...manager.getOptions(), apiPrefix: catalogApiPrefix(namespace) })
      : connection.js;
    // Without direct gets, every read goes to the stream's leader and is current. A team's direct get may be
    // behind, which is safe: a write that follows from one names the revision that it read.
    const bucket = catalogBucket(namespace);
    return new CatalogStore(connection, bucket, await new Kvm(js).open(bucket, { allow_direct: isTeam }));
  }

  private constructor(
    private readonly connection: Connection,
    private readonly bucket: string,
    private readonly kv: KV,
  ) {
    // Made by hand, as the client's buckets allow roll-ups, with which one team's write could erase another's key.
    this.#stream = new Stream(connection, 'catalog', {
      name: `KV_${bucket}`,
      subjects: [`$KV.${bucket}.>`],
      max_msgs_per_subject: 1,
      // A confined team can write only its own few keys, so this bounds what it can take of the store.
      max_msg_size: MiB,
      discard: DiscardPolicy.New,
      allow_rollup_hdrs: false,
      // For confined teams, which may read only their own keys.
      allow_direct: true,
      deny_delete: true,
      deny_purge: true,
    });
    this.#overflow = new CatalogOverflow(connection, bucket);
    this.#watch = new CutOffWatch(connection);
  }

  /** Creates the bucket if it is missing. A team can't, as it would choose the stream's settings. */
  async ensure(): Promise<void> {
    if (this.connection.role !== 'team') await this.#heldWrites(await this.#info());
  }

  /**
   * Changes with every write, and when the store is lost. It takes one quick request. `kv.watch()` would spare
   * that, but lags behind writes and can stall with no error.
   */
  async revision(): Promise<string> {
    const info = await this.#info();
    return this.#mayHoldWrites(info) ? (await this.readAll()).revision : revisionOf(info, []);
  }

  async readAll(): Promise<{ revision: string; entries: KvEntry[] }> {
    const prefix = `$KV.${this.bucket}.`;
    const info = await this.#stream.info(`${prefix}>`);
    const held = await this.#heldWrites(info);
    const revision = revisionOf(info, held);
    const inBucket = Object.keys(info.state.subjects ?? {}).map((subject) => subject.slice(prefix.length));
    const keys = new Set([...inBucket, ...held.map(({ key }) => key)]);
    const entries = await Promise.all([...keys].map(async (key) => latest(key, await this.kv.get(key), held)));
    // To take a missing key for a removal would let invocations pass without that service. And a key that was
    // moved from the overflow to the bucket between the first two requests is in neither answer.
    const mayHaveMoved =
      this.#mayHoldWrites(info) && (await this.#stream.info()).state.last_seq !== info.state.last_seq;
    if (mayHaveMoved) return this.readAll();
    if (!entries.every((entry) => entry !== null)) throw new Error('it changed while it was read');
    return { revision, entries };
  }

  async get(key: string): Promise<KvEntry | null> {
    // In this order, as a held write is forgotten only once it is in the bucket.
    const held = await this.#overflow.list();
    return latest(key, await this.kv.get(key), held);
  }

  async put(key: string, value: Uint8Array): Promise<void> {
    while (!(await this.#write(key, value)));
  }

  /** Returns false if the key has been written since it was read. */
  async replace(key: string, read: KvEntry | null, value: Uint8Array): Promise<boolean> {
    const revision = read?.revision ?? 0;
    // The bucket's own check knows nothing of held writes.
    if (this.#overflow.isAvailable && ((await this.get(key))?.revision ?? 0) !== revision) return false;
    return this.#write(key, value, revision);
  }

  /** Leaves a mark, which tells a removal from a loss of the store. */
  async delete(key: string): Promise<void> {
    while (!(await this.#write(key, undefined)));
  }

  /** Returns false if a rival came first. */
  async #write(key: string, value: Uint8Array | undefined, after?: number): Promise<boolean> {
    try {
      await this.#writeToBucket(key, value, after);
    } catch (cause) {
      if (after !== undefined && isConflict(cause)) return false;
      if (!isStoreFull(cause)) throw cause;
      if (this.#overflow.isAvailable) return this.#hold(key, value, after);
      throw new Error("NATS's store is full. Give JetStream more room, or delete conversations or queues", { cause });
    }
    await this.#outlastFormerLeader();
    return true;
  }

  async #writeToBucket(key: string, value: Uint8Array | undefined, after: number | undefined): Promise<void> {
    const expected = after === undefined ? {} : { previousSeq: Math.floor(after) };
    await this.#stream.headroom.take(value?.length ?? 0);
    await (value ? this.kv.put(key, value, expected) : this.kv.delete(key, expected));
  }

  async #hold(key: string, value: Uint8Array | undefined, after: number | undefined): Promise<boolean> {
    const previous = after ?? (await this.get(key))?.revision ?? 0;
    if (!(await this.#overflow.hold(key, previous, value))) return false;
    // A rival may have found room in the bucket.
    return ((await this.kv.get(key))?.revision ?? 0) === Math.floor(previous);
  }

  async #outlastFormerLeader(): Promise<void> {
    const { connection } = this;
    // A team may not ask about the catalog's stream.
    if (!connection.isClustered || connection.role === 'team') return;
    const waitMs = formerLeaseMs(await throughElection(connection, () => this.#stream.info()));
    if (waitMs > 0) await delay(waitMs);
  }

  async #info(): Promise<StreamInfo> {
    const askedAt = performance.now();
    let info: StreamInfo | undefined;
    try {
      info = await this.#stream.ensureOnce();
      return info;
    } finally {
      await this.#watch.saw(info, askedAt);
    }
  }

  #mayHoldWrites({ state }: StreamInfo): boolean {
    return state.consumer_count > 0 && this.#overflow.isAvailable;
  }

  async #heldWrites(info: StreamInfo): Promise<HeldWrite[]> {
    if (!this.#mayHoldWrites(info)) return [];
    const held = await this.#overflow.list();
    if (performance.now() - this.#movedBackAt > MOVE_BACK_INTERVAL_MS) {
      this.#movedBackAt = performance.now();
      // While the store is full this fails, and is tried again later.
      this.#moveBack(held).catch(() => {});
    }
    return held;
  }

  async #moveBack(held: readonly HeldWrite[]): Promise<void> {
    // Newest first, so that of a key's writes only the last is moved.
    for (const write of held.toReversed()) {
      const { key, value, operation, revision } = write;
      if (revision > ((await this.kv.get(key))?.revision ?? 0))
        await this.#writeToBucket(key, operation === 'PUT' ? value : undefined, revision);
      await this.#overflow.forget(write);
    }
  }
}

function revisionOf(info: StreamInfo, held: readonly HeldWrite[]): string {
  const problem = whyStale(info);
  if (problem) throw new Error(problem);
  return [info.created, info.state.last_seq, ...held.map(({ consumer }) => consumer)].join('/');
}
