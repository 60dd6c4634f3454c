import { DiscardPolicy, JetStreamApiCodes, jetstream, type StreamInfo } from '@nats-io/jetstream';
import { type KV, type KvEntry, Kvm } from '@nats-io/kv';
import { SetupError } from 'hookbus';
import { InvalidValue } from 'hookbus/host';
import { Controls } from 'hookbus/proto/bus';
import { catalogApiPrefix, catalogBucket } from '../confinement/layout.js';
import { type Connection, hasApiCode } from '../connection.js';
import { throughElection } from '../store/election.js';
import { candidateOf, readManifest, type ServiceManifest, serviceAt } from '../wire/manifest.js';
import { readControls } from './controls.js';
import { wasRolledBack } from './rollback.js';

/** What the catalog holds for a service. An entry that can't be read says why. */
export type CatalogEntry = ServiceManifest | { readonly unreadable: string } | 'removed';

export interface CatalogContents {
  /** Changes with every write, and when the store is lost. */
  readonly revision: string;
  /** By address. */
  readonly services: ReadonlyMap<string, CatalogEntry>;
  /** By service. */
  readonly controls: ReadonlyMap<string, Controls>;
}

/** What a worker needs of the catalog. */
export type Registrar = Pick<Catalog, 'get' | 'register' | 'restore' | 'remove'>;

const SERVICE_KEY = 'service.';
const CONTROL_KEY = 'control.';

/** A JetStream key-value bucket with each service's last manifest, and what operators have ordered for it. */
export class Catalog {
  static async open(connection: Connection): Promise<Catalog> {
    if (connection.role === 'team')
      throw new SetupError("A team's credentials can only serve hooks. Use an agent's or the operator's.");
    const bucket = catalogBucket(connection.namespace);
    // Without direct gets, every read goes to the stream's leader and is current.
    const catalog = new Catalog(connection, bucket, await new Kvm(connection.js).open(bucket, { allow_direct: false }));
    await throughElection(connection, () => catalog.#info());
    return catalog;
  }

  /** A team reaches only its own keys, and can't create the catalog, as it would choose the stream's settings. */
  static async openForWorker(connection: Connection, { address }: ServiceManifest): Promise<Registrar> {
    const { role, nats, namespace, manager } = connection;
    if (role !== 'team') return Catalog.open(connection);
    const bucket = catalogBucket(namespace);
    const js = jetstream(nats, { ...manager.getOptions(), apiPrefix: catalogApiPrefix(namespace) });
    // A direct get may be behind, which is safe: a write that follows from one names the revision that it read.
    const catalog = new Catalog(connection, bucket, await new Kvm(js).open(bucket, { allow_direct: true }));
    await catalog.get(address).catch((cause: unknown) => {
      const problem = `NATS gives this team no catalog entry for "${serviceAt(address)}": ${connection.explain(cause)}`;
      const advice = `Check that "hookbus nats-config" lists it under this team. On a new server, start an agent or run "hookbus ls" first`;
      throw new SetupError(`${problem}. ${advice}.`, { cause });
    });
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
    const prefix = `$KV.${this.bucket}.`;
    const info = await this.connection.manager.streams.info(`KV_${this.bucket}`, { subjects_filter: `${prefix}>` });
    const services = new Map<string, CatalogEntry>();
    const controls = new Map<string, Controls>();
    const keys = Object.keys(info.state.subjects ?? {}).map((subject) => subject.slice(prefix.length));
    for (const entry of await Promise.all(keys.map((key) => this.kv.get(key)))) {
      // To take it for a removal would let invocations pass without that service.
      if (!entry) throw new Error('it changed while it was read');
      const name = entry.key.slice(entry.key.indexOf('.') + 1);
      const isAddress = name === serviceAt(name) || name === candidateOf(serviceAt(name));
      if (entry.key.startsWith(SERVICE_KEY) && isAddress) services.set(name, readEntry(name, entry));
      if (entry.key.startsWith(CONTROL_KEY)) controls.set(name, readControls(entry.value));
    }
    return { revision: revisionOf(info), services, controls };
  }

  async get(address: string): Promise<CatalogEntry | undefined> {
    const entry = await this.kv.get(SERVICE_KEY + address);
    return entry ? readEntry(address, entry) : undefined;
  }

  async register({ address, bytes }: ServiceManifest): Promise<void> {
    await throughElection(this.connection, () => this.kv.put(SERVICE_KEY + address, bytes));
  }

  /** Registers again if the catalog has lost the service, or lists a version that was rolled back. It never undoes a removal. */
  async restore(manifest: ServiceManifest): Promise<void> {
    const { address, bytes } = manifest;
    if (this.connection.role !== 'team') await this.#info();
    const entry = await this.kv.get(SERVICE_KEY + address);
    const listed = entry && readEntry(address, entry);
    if (listed === 'removed' || (listed && 'unreadable' in listed)) return;
    if (listed && !(await wasRolledBack(this.connection, listed, manifest))) return;
    await this.#replace(SERVICE_KEY + address, entry, bytes);
  }

  async remove(address: string): Promise<void> {
    await this.kv.delete(SERVICE_KEY + address);
  }

  /** `change` runs again if another operator gets in first. When it returns nothing, nothing is written. */
  async changeControls(service: string, change: (controls: Controls) => Controls | undefined): Promise<void> {
    for (;;) {
      const entry = await this.kv.get(CONTROL_KEY + service);
      const changed = change(readControls(entry?.value));
      if (!changed || (await this.#replace(CONTROL_KEY + service, entry, Controls.encode(changed).finish()))) return;
    }
  }

  /** Returns false if the key has been written since it was read. */
  async #replace(key: string, read: KvEntry | null, value: Uint8Array): Promise<boolean> {
    try {
      await this.kv.put(key, value, { previousSeq: read?.revision ?? 0 });
      return true;
    } catch (error) {
      if (hasApiCode(error, JetStreamApiCodes.StreamWrongLastSequence)) return false;
      throw error;
    }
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

function readEntry(address: string, { operation, value }: KvEntry): CatalogEntry {
  if (operation !== 'PUT') return 'removed';
  try {
    return readManifest(address, value);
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
