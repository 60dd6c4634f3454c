import { DiscardPolicy, JetStreamApiCodes, jetstream, type StreamInfo } from '@nats-io/jetstream';
import { type KV, type KvEntry, Kvm } from '@nats-io/kv';
import { catalogApiPrefix, catalogBucket } from '../confinement/layout.js';
import { type Connection, hasApiCode } from '../connection.js';

/** The JetStream key-value bucket that holds the catalog. It knows keys and bytes, and not what they mean. */
export class CatalogStore {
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
  ) {}

  /** Creates the bucket if it is missing. A team can't, as it would choose the stream's settings. */
  async ensure(): Promise<void> {
    if (this.connection.role !== 'team') await this.#info();
  }

  /**
   * Changes with every write, and when the store is lost. It takes one quick request. `kv.watch()` would spare
   * that, but lags behind writes and can stall with no error.
   */
  async revision(): Promise<string> {
    return revisionOf(await this.#info());
  }

  async readAll(): Promise<{ revision: string; entries: KvEntry[] }> {
    const prefix = `$KV.${this.bucket}.`;
    const info = await this.connection.manager.streams.info(`KV_${this.bucket}`, { subjects_filter: `${prefix}>` });
    const keys = Object.keys(info.state.subjects ?? {}).map((subject) => subject.slice(prefix.length));
    const entries = await Promise.all(keys.map((key) => this.kv.get(key)));
    // To take a missing key for a removal would let invocations pass without that service.
    if (!entries.every((entry) => entry !== null)) throw new Error('it changed while it was read');
    return { revision: revisionOf(info), entries };
  }

  get(key: string): Promise<KvEntry | null> {
    return this.kv.get(key);
  }

  async put(key: string, value: Uint8Array): Promise<void> {
    await this.kv.put(key, value);
  }

  /** Returns false if the key has been written since it was read. */
  async replace(key: string, read: KvEntry | null, value: Uint8Array): Promise<boolean> {
    try {
      await this.kv.put(key, value, { previousSeq: read?.revision ?? 0 });
      return true;
    } catch (error) {
      if (hasApiCode(error, JetStreamApiCodes.StreamWrongLastSequence)) return false;
      throw error;
    }
  }

  /** Leaves a mark, which tells a removal from a loss of the store. */
  async delete(key: string): Promise<void> {
    await this.kv.delete(key);
  }

  /** Made by hand, as the client's buckets allow roll-ups, with which one team's write could erase another's key. */
  #info(): Promise<StreamInfo> {
    return this.connection.ensureStream({
      name: `KV_${this.bucket}`,
      subjects: [`$KV.${this.bucket}.>`],
      max_msgs_per_subject: 1,
      discard: DiscardPolicy.New,
      allow_rollup_hdrs: false,
      // For confined teams, which may read only their own keys.
      allow_direct: true,
      deny_delete: true,
      deny_purge: true,
    });
  }
}

function revisionOf({ created, state, cluster }: StreamInfo): string {
  // During an election a server that may be behind can answer.
  if (cluster && !cluster.leader) throw new Error('the catalog has no leader');
  return `${created}/${state.last_seq}`;
}
