import { hostname } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import type { Connection } from '../connection.js';
import { electionMs } from '../store/election.js';
import { bindingEntries, type Catalog, type CatalogContents, type CatalogEntry } from './catalog.js';
import { latestReleases } from './remembered-releases.js';

const PATIENCE_MS = 10_000;
const OUTAGE_PATIENCE_MS = 2000;
const RETRY_DELAY_MS = 100;

export interface CatalogView extends CatalogContents {
  /** What binds agents, by address. */
  readonly services: ReadonlyMap<string, CatalogEntry>;
}

/** An agent's copy of the catalog. It keeps what NATS loses. */
export class CatalogCopy {
  /** As of the last check. */
  lastSeen: CatalogView = {
    revision: '',
    manifests: new Map(),
    releases: new Map(),
    controls: new Map(),
    services: new Map(),
  };
  #checking: Promise<unknown> = Promise.resolve();
  #nextCheck: Promise<CatalogView> | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly catalog: Catalog,
  ) {}

  /** Holds every write that ended before this call. Callers share a request only if it starts after they asked. */
  async current(): Promise<CatalogView> {
    const started = performance.now();
    for (;;) {
      try {
        return await this.#check();
      } catch (error) {
        const { connection } = this;
        const patience = connection.connected ? Math.max(PATIENCE_MS, electionMs(connection)) : OUTAGE_PATIENCE_MS;
        if (connection.closed || performance.now() - started > patience) throw error;
        await delay(RETRY_DELAY_MS);
      }
    }
  }

  #check(): Promise<CatalogView> {
    if (!this.#nextCheck) {
      this.#nextCheck = this.#checking.then(() => {
        this.#nextCheck = undefined;
        return this.#refresh();
      });
      this.#checking = this.#nextCheck.catch(() => {});
    }
    return this.#nextCheck;
  }

  async #refresh(): Promise<CatalogView> {
    if (!this.connection.connected) throw new Error('disconnected');
    if ((await this.catalog.revision()) !== this.lastSeen.revision) {
      const stored = await this.catalog.read();
      // A removal leaves a mark. A service that is simply missing was lost with the store, and still binds.
      const manifests = new Map([...this.lastSeen.manifests, ...stored.manifests]);
      const contents = { ...stored, manifests, releases: this.#withRemembered(stored.releases) };
      this.lastSeen = { ...contents, services: bindingEntries(contents) };
    }
    return this.lastSeen;
  }

  #withRemembered(storedReleases: CatalogContents['releases']): CatalogContents['releases'] {
    const releases = new Map(storedReleases);
    for (const [service, remembered] of this.lastSeen.releases) {
      const stored = storedReleases.get(service);
      if ('unreadable' in remembered || (stored && 'unreadable' in stored)) continue;
      const latest = latestReleases(service, remembered, stored) ?? remembered;
      releases.set(service, latest);
      // Agents that start later should know it too. A confined agent may not write to the catalog.
      if (latest !== stored && this.connection.role !== 'agent')
        this.catalog.restoreReleases(service, latest, `an agent on ${hostname()}`).catch(() => {});
    }
    return releases;
  }
}
