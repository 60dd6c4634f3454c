import { setTimeout as delay } from 'node:timers/promises';
import type { Connection } from '../connection.js';
import { electionMs } from '../store/election.js';
import type { Catalog, CatalogContents } from './catalog.js';

const PATIENCE_MS = 10_000;
const OUTAGE_PATIENCE_MS = 2000;
const RETRY_DELAY_MS = 100;

/** An agent's copy of the catalog. */
export class CatalogCopy {
  #contents: CatalogContents = { revision: '', services: new Map(), controls: new Map() };
  #checking: Promise<unknown> = Promise.resolve();
  #nextCheck: Promise<CatalogContents> | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly catalog: Catalog,
  ) {}

  /** Holds every write that ended before this call. Callers share a request only if it starts after they asked. */
  async current(): Promise<CatalogContents> {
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

  #check(): Promise<CatalogContents> {
    if (!this.#nextCheck) {
      this.#nextCheck = this.#checking.then(() => {
        this.#nextCheck = undefined;
        return this.#refresh();
      });
      this.#checking = this.#nextCheck.catch(() => {});
    }
    return this.#nextCheck;
  }

  async #refresh(): Promise<CatalogContents> {
    if (!this.connection.connected) throw new Error('disconnected');
    if ((await this.catalog.revision()) !== this.#contents.revision) {
      const { revision, services, controls } = await this.catalog.read();
      // A removal leaves a mark. A service that is simply missing was lost with the store, and still binds.
      this.#contents = { revision, controls, services: new Map([...this.#contents.services, ...services]) };
    }
    return this.#contents;
  }
}
