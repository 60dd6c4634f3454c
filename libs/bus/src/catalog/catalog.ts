import { DiscardPolicy, JetStreamApiCodes, type StreamInfo } from '@nats-io/jetstream';
import { type KV, Kvm } from '@nats-io/kv';
import { InvalidValue } from 'hookbus/host';
import { type Connection, hasApiCode } from '../connection.js';
import { readManifest, type ServiceManifest } from '../wire/manifest.js';

/** What the catalog holds for a service. An entry that can't be read says why. */
export type CatalogEntry = ServiceManifest | { readonly unreadable: string } | 'removed';

export interface CatalogContents {
  /** Changes with every write, and when the store is lost. */
  readonly revision: string;
  readonly services: ReadonlyMap<string, CatalogEntry>;
}

const SERVICE_KEY = 'service.';

/** A JetStream key-value bucket with each service's last manifest. */
export class Catalog {
  static async open(connection: Connection): Promise<Catalog> {
    const bucket = `hookbus-${connection.namespace}`;
    // Without direct gets, every read goes to the stream's leader and is current.
    const catalog = new Catalog(connection, bucket, await new Kvm(connection.js).open(bucket, { allow_direct: false }));
    await catalog.#info();
    return catalog;
  }

  private constructor(
    private readonly connection: Connection,
    private readonly bucket: string,
    private readonly kv: KV,
  ) {}

  /** One quick request. `kv.watch()` would spare it, but lags behind writes and can stall with no error. */
  async revision(): Promise<string> {
    return revisionOf(await this.#info());
  }

  async read(): Promise<CatalogContents> {
    const prefix = `$KV.${this.bucket}.${SERVICE_KEY}`;
    const info = await this.connection.manager.streams.info(`KV_${this.bucket}`, { subjects_filter: `${prefix}*` });
    const names = Object.keys(info.state.subjects ?? {}).map((subject) => subject.slice(prefix.length));
    const entries = await Promise.all(names.map(async (name) => [name, (await this.get(name)) ?? 'removed'] as const));
    return { revision: revisionOf(info), services: new Map(entries) };
  }

  async get(service: string): Promise<CatalogEntry | undefined> {
    const entry = await this.kv.get(SERVICE_KEY + service);
    if (!entry) return undefined;
    if (entry.operation !== 'PUT') return 'removed';
    try {
      return readManifest(service, entry.value);
    } catch (error) {
      if (error instanceof InvalidValue) return { unreadable: error.message };
      throw error;
    }
  }

  async register({ service, bytes }: ServiceManifest): Promise<void> {
    await this.kv.put(SERVICE_KEY + service, bytes);
  }

  /** Registers only a service of which the catalog has no record, not even of its removal. */
  async restore({ service, bytes }: ServiceManifest): Promise<void> {
    await this.#info();
    if (await this.get(service)) return;
    await this.kv.put(SERVICE_KEY + service, bytes, { previousSeq: 0 }).catch((error: unknown) => {
      if (!hasApiCode(error, JetStreamApiCodes.StreamWrongLastSequence)) throw error;
    });
  }

  async remove(service: string): Promise<void> {
    await this.kv.delete(SERVICE_KEY + service);
  }

  /** Made by hand, as the client's buckets allow roll-ups, with which one team's write could erase another's key. */
  #info(): Promise<StreamInfo> {
    return this.connection.ensureStream({
      name: `KV_${this.bucket}`,
      subjects: [`$KV.${this.bucket}.>`],
      max_msgs_per_subject: 1,
      discard: DiscardPolicy.New,
      allow_rollup_hdrs: false,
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
