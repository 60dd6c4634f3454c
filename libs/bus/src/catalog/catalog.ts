import { DiscardPolicy, JetStreamApiCodes, type StreamInfo } from '@nats-io/jetstream';
import { type KV, type KvEntry, Kvm } from '@nats-io/kv';
import { InvalidValue } from 'hookbus/host';
import { type Connection, hasApiCode } from '../connection.js';
import { readManifest, type ServiceManifest } from '../wire/manifest.js';
import { wasRolledBack } from './rollback.js';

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
    const entries = await Promise.all(
      names.map(async (name) => {
        const entry = await this.get(name);
        // To take it for a removal would let invocations pass without that service.
        if (!entry) throw new Error('it changed while it was read');
        return [name, entry] as const;
      }),
    );
    return { revision: revisionOf(info), services: new Map(entries) };
  }

  async get(service: string): Promise<CatalogEntry | undefined> {
    const entry = await this.kv.get(SERVICE_KEY + service);
    return entry ? readEntry(service, entry) : undefined;
  }

  async register({ service, bytes }: ServiceManifest): Promise<void> {
    await this.kv.put(SERVICE_KEY + service, bytes);
  }

  /** Registers again if the catalog has lost the service, or lists a version that was rolled back. It never undoes a removal. */
  async restore(manifest: ServiceManifest): Promise<void> {
    const { service, bytes } = manifest;
    await this.#info();
    const entry = await this.kv.get(SERVICE_KEY + service);
    const listed = entry && readEntry(service, entry);
    if (listed === 'removed' || (listed && 'unreadable' in listed)) return;
    if (listed && !(await wasRolledBack(this.connection, listed, manifest))) return;
    await this.kv.put(SERVICE_KEY + service, bytes, { previousSeq: entry?.revision ?? 0 }).catch((error: unknown) => {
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

function readEntry(service: string, { operation, value }: KvEntry): CatalogEntry {
  if (operation !== 'PUT') return 'removed';
  try {
    return readManifest(service, value);
  } catch (error) {
    if (error instanceof InvalidValue) return { unreadable: error.message };
    throw error;
  }
}

function revisionOf({ created, state, cluster }: StreamInfo): string {
  // During an election a server that may be behind can answer.
  if (cluster && !cluster.leader) throw new Error('the catalog has no leader');
  return `${created}/${state.last_seq}`;
}
