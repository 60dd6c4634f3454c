import type { KvEntry } from '@nats-io/kv';
import { SetupError } from 'hookbus';
import { InvalidValue } from 'hookbus/internal/values';
import { Controls, Manifest, Releases } from 'hookbus/proto/bus';
import type { Connection } from '../connection.js';
import { CatalogStore } from '../store/catalog-store.js';
import { throughElection } from '../store/election.js';
import { encodeRequest } from '../wire/envelopes.js';
import { candidateOf, readManifest, type ServiceManifest, serviceAt } from '../wire/manifest.js';
import { Subjects } from '../wire/subjects.js';
import { readControls } from './controls.js';
import { currentOf, noReleases, readReleases, withLogEntry } from './releases.js';
import { latestReleases } from './remembered-releases.js';

interface Unreadable {
  readonly unreadable: string;
}

/** What binds agents at one address. An entry that can't be read says why. */
export type CatalogEntry = ServiceManifest | Unreadable | 'removed';

export interface CatalogContents {
  /** Changes with every write, and when the store is lost. */
  readonly revision: string;
  /** By address, the manifests that were registered without a release, as those of candidates are. */
  readonly manifests: ReadonlyMap<string, CatalogEntry>;
  /** By service. */
  readonly releases: ReadonlyMap<string, Releases | Unreadable>;
  /** By service. */
  readonly controls: ReadonlyMap<string, Controls>;
}

const MANIFEST_KEY = 'service.';
const RELEASES_KEY = 'release.';
const CONTROL_KEY = 'control.';

/**
 * Takes the place of the manifest of a service that has releases. An agent that knows only manifests can't tell
 * which replicas may judge its calls, and it refuses to run while it meets a format that it doesn't know.
 */
const SEE_RELEASES = Manifest.encode({ format: 2, version: '', hooks: [] }).finish();
const POINTS_TO_RELEASES: Unreadable = { unreadable: 'it stands for releases, and the catalog has none' };

/** What binds agents at an address. A service's current release beats a manifest that was registered without one. */
export function bindingEntry({ manifests, releases }: CatalogContents, address: string): CatalogEntry {
  const record = releases.get(address);
  const manifest = manifests.get(address) ?? 'removed';
  if (!record) return manifest;
  if ('unreadable' in record) return record;
  return currentOf(address, record) ?? (manifest === POINTS_TO_RELEASES ? 'removed' : manifest);
}

/** By address. */
export function bindingEntries(contents: CatalogContents): Map<string, CatalogEntry> {
  const addresses = new Set([...contents.manifests.keys(), ...contents.releases.keys()]);
  return new Map([...addresses].map((address) => [address, bindingEntry(contents, address)]));
}

export function isManifest(entry: CatalogEntry | undefined): entry is ServiceManifest {
  return typeof entry === 'object' && 'specs' in entry;
}

/** Each service's releases, and what operators have ordered for it. */
export class Catalog {
  static async open(connection: Connection): Promise<Catalog> {
    if (connection.role === 'team')
      throw new SetupError("A team's credentials can only serve hooks. Use an agent's or the operator's.");
    const catalog = new Catalog(connection, await CatalogStore.open(connection));
    await throughElection(connection, () => catalog.ensure());
    return catalog;
  }

  /** A team reaches only its own keys, and can't create the catalog. */
  static async openForWorker(connection: Connection, service: string): Promise<Catalog> {
    if (connection.role !== 'team') return Catalog.open(connection);
    const catalog = new Catalog(connection, await CatalogStore.open(connection));
    await throughElection(connection, () => catalog.store.get(RELEASES_KEY + service)).catch((cause: unknown) => {
      const problem = `NATS gives this team no catalog entry for "${service}": ${connection.explain(cause)}`;
      const advice = `Check that "hookbus nats-config" lists it under this team, and has been run since hookbus was upgraded. On a new server, start an agent or run "hookbus ls" first`;
      throw new SetupError(`${problem}. ${advice}.`, { cause });
    });
    return catalog;
  }

  private constructor(
    private readonly connection: Connection,
    private readonly store: CatalogStore,
  ) {}

  /** Makes the catalog again if NATS has lost it. */
  ensure(): Promise<void> {
    return this.store.ensure();
  }

  revision(): Promise<string> {
    return this.store.revision();
  }

  async read(): Promise<CatalogContents> {
    const { revision, entries } = await this.store.readAll();
    const manifests = new Map<string, CatalogEntry>();
    const releases = new Map<string, Releases | Unreadable>();
    const controls = new Map<string, Controls>();
    for (const entry of entries) {
      const name = entry.key.slice(entry.key.indexOf('.') + 1);
      const isService = name === serviceAt(name);
      const isAddress = isService || name === candidateOf(serviceAt(name));
      if (entry.key.startsWith(MANIFEST_KEY) && isAddress) manifests.set(name, manifestIn(name, entry));
      if (entry.key.startsWith(RELEASES_KEY) && isService) releases.set(name, releasesIn(name, entry));
      if (entry.key.startsWith(CONTROL_KEY)) controls.set(name, readControls(entry.value));
    }
    return { revision, manifests, releases, controls };
  }

  /** The manifest that was registered at an address without a release. */
  async manifest(address: string): Promise<CatalogEntry | undefined> {
    const entry = await this.#get(MANIFEST_KEY + address);
    return entry ? manifestIn(address, entry) : undefined;
  }

  async putManifest({ address, bytes }: ServiceManifest): Promise<void> {
    await throughElection(this.connection, () => this.store.put(MANIFEST_KEY + address, bytes));
  }

  async removeManifest(address: string): Promise<void> {
    await throughElection(this.connection, () => this.store.delete(MANIFEST_KEY + address));
  }

  /** Stops the agents that know nothing of releases, unless `isStillCurrent` says that this release has been replaced. */
  async pointToReleases(service: string, isStillCurrent: () => Promise<boolean>): Promise<void> {
    // Read first, so that a removal in between makes the write fail.
    const entry = await this.#get(MANIFEST_KEY + service);
    if ((entry && manifestIn(service, entry) === POINTS_TO_RELEASES) || !(await isStillCurrent())) return;
    await throughElection(this.connection, () => this.store.replace(MANIFEST_KEY + service, entry, SEE_RELEASES));
  }

  /**
   * Resolves with the record as `change` left it, and has the replicas read it. `change` runs again if someone else
   * gets in first. When it returns what it was given, nothing is written.
   */
  async changeReleases<Result extends Releases | undefined>(
    service: string,
    change: (stored: Releases | undefined) => Result | Promise<Result>,
    { overwriteUnreadable = false } = {},
  ): Promise<Result> {
    const { connection } = this;
    const key = RELEASES_KEY + service;
    for (;;) {
      const entry = await this.#get(key);
      const stored = entry ? releasesIn(service, entry) : undefined;
      const isUnreadable = stored !== undefined && 'unreadable' in stored;
      if (isUnreadable && !overwriteUnreadable) {
        const advice = `Upgrade hookbus, or forget them with "hookbus remove ${service}".`;
        throw new SetupError(`The releases of "${service}" can't be read: ${stored.unreadable}. ${advice}`);
      }
      const changed = await change(isUnreadable ? undefined : stored);
      if (!changed || changed === stored) return changed;
      const bytes = Releases.encode(changed).finish();
      if (!(await throughElection(connection, () => this.store.replace(key, entry, bytes)))) continue;
      const { all } = new Subjects(connection.namespace, service);
      connection.publish(all, encodeRequest('', { $case: 'recheck', value: {} }));
      return changed;
    }
  }

  releases(service: string): Promise<Releases | undefined> {
    return this.changeReleases(service, (unchanged) => unchanged);
  }

  /** A candidate has no releases of its own, and its comings and goings are in its service's log. */
  async logCandidate(service: string, change: { action: 'registered' | 'removed'; by: string }): Promise<void> {
    await this.changeReleases(service, (stored = noReleases()) =>
      withLogEntry(stored, { ...change, release: '', detail: 'a candidate' }),
    );
  }

  /** Resolves with the releases that hold, and stores those that NATS has lost. */
  restoreReleases(service: string, remembered: Releases | undefined, by: string): Promise<Releases | undefined> {
    return this.changeReleases(service, (stored) => {
      const latest = latestReleases(service, remembered, stored);
      if (!latest || latest === stored) return stored;
      return withLogEntry(latest, { action: 'restored', release: latest.current, detail: 'NATS had lost it', by });
    });
  }

  /** `change` runs again if another operator gets in first. When it returns nothing, nothing is written. */
  async changeControls(service: string, change: (controls: Controls) => Controls | undefined): Promise<void> {
    for (;;) {
      const entry = await this.#get(CONTROL_KEY + service);
      const changed = change(readControls(entry?.value));
      if (!changed) return;
      const bytes = Controls.encode(changed).finish();
      if (await throughElection(this.connection, () => this.store.replace(CONTROL_KEY + service, entry, bytes))) return;
    }
  }

  #get(key: string): Promise<KvEntry | null> {
    return throughElection(this.connection, () => this.store.get(key));
  }
}

function manifestIn(address: string, { operation, value }: KvEntry): CatalogEntry {
  if (operation !== 'PUT') return 'removed';
  if (Buffer.compare(value, SEE_RELEASES) === 0) return POINTS_TO_RELEASES;
  return orUnreadable(() => readManifest(address, value));
}

/** hookbus never deletes this key, so a delete marker is as unreadable as anything else that isn't a record. */
function releasesIn(service: string, { value }: KvEntry): Releases | Unreadable {
  return orUnreadable(() => readReleases(service, value));
}

function orUnreadable<T>(read: () => T): T | Unreadable {
  try {
    return read();
  } catch (error) {
    if (error instanceof InvalidValue) return { unreadable: error.message };
    throw error;
  }
}
