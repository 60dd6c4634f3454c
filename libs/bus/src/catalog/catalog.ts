import type { KvEntry } from '@nats-io/kv';
import { SetupError } from 'hookbus';
import { InvalidValue } from 'hookbus/host';
import { Controls } from 'hookbus/proto/bus';
import type { Connection } from '../connection.js';
import { CatalogStore } from '../store/catalog-store.js';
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
    const catalog = new Catalog(connection, await CatalogStore.open(connection));
    await throughElection(connection, () => catalog.store.ensure());
    return catalog;
  }

  /** A team reaches only its own keys, and can't create the catalog, as it would choose the stream's settings. */
  static async openForWorker(connection: Connection, { address }: ServiceManifest): Promise<Registrar> {
    if (connection.role !== 'team') return Catalog.open(connection);
    const catalog = new Catalog(connection, await CatalogStore.open(connection));
    await catalog.get(address).catch((cause: unknown) => {
      const problem = `NATS gives this team no catalog entry for "${serviceAt(address)}": ${connection.explain(cause)}`;
      const advice = `Check that "hookbus nats-config" lists it under this team. On a new server, start an agent or run "hookbus ls" first`;
      throw new SetupError(`${problem}. ${advice}.`, { cause });
    });
    return catalog;
  }

  private constructor(
    private readonly connection: Connection,
    private readonly store: CatalogStore,
  ) {}

  revision(): Promise<string> {
    return this.store.revision();
  }

  async read(): Promise<CatalogContents> {
    const { revision, entries } = await this.store.readAll();
    const services = new Map<string, CatalogEntry>();
    const controls = new Map<string, Controls>();
    for (const entry of entries) {
      const name = entry.key.slice(entry.key.indexOf('.') + 1);
      const isAddress = name === serviceAt(name) || name === candidateOf(serviceAt(name));
      if (entry.key.startsWith(SERVICE_KEY) && isAddress) services.set(name, readEntry(name, entry));
      if (entry.key.startsWith(CONTROL_KEY)) controls.set(name, readControls(entry.value));
    }
    return { revision, services, controls };
  }

  async get(address: string): Promise<CatalogEntry | undefined> {
    const entry = await this.store.get(SERVICE_KEY + address);
    return entry ? readEntry(address, entry) : undefined;
  }

  async register({ address, bytes }: ServiceManifest): Promise<void> {
    await throughElection(this.connection, () => this.store.put(SERVICE_KEY + address, bytes));
  }

  /** Registers again if the catalog has lost the service, or lists a version that was rolled back. It never undoes a removal. */
  async restore(manifest: ServiceManifest): Promise<void> {
    const { address, bytes } = manifest;
    await this.store.ensure();
    const entry = await this.store.get(SERVICE_KEY + address);
    const listed = entry && readEntry(address, entry);
    if (listed === 'removed' || (listed && 'unreadable' in listed)) return;
    if (listed && !(await wasRolledBack(this.connection, listed, manifest))) return;
    await this.store.replace(SERVICE_KEY + address, entry, bytes);
  }

  async remove(address: string): Promise<void> {
    await this.store.delete(SERVICE_KEY + address);
  }

  /** `change` runs again if another operator gets in first. When it returns nothing, nothing is written. */
  async changeControls(service: string, change: (controls: Controls) => Controls | undefined): Promise<void> {
    for (;;) {
      const entry = await this.store.get(CONTROL_KEY + service);
      const changed = change(readControls(entry?.value));
      if (!changed || (await this.store.replace(CONTROL_KEY + service, entry, Controls.encode(changed).finish())))
        return;
    }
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
