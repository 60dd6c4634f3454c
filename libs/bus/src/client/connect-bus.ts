import { HookError, type InvocationContext, SetupError } from 'hookbus';
import {
  checkSetup,
  encodeJson,
  type Failure,
  type HookSource,
  nameSchema,
  type OpenHooks,
  untilAborted,
} from 'hookbus/host';
import { z } from 'zod';
import { Catalog, type CatalogEntry } from '../catalog/catalog.js';
import { CatalogCopy } from '../catalog/catalog-copy.js';
import { type ConnectOptions, connectOptionsSchema } from '../connect-options.js';
import { Connection } from '../connection.js';
import { Sessions } from '../sessions/sessions.js';
import { Activity, settleWithin } from '../waiting.js';
import type { ServiceManifest } from '../wire/manifest.js';
import { Service } from './service.js';
import { ServiceLink } from './service-link.js';

export interface BusOptions extends ConnectOptions {
  /** Services without which no invocation starts, even if NATS has lost its store. */
  readonly require?: readonly string[];
  /** The only services to consult. The others are sent nothing. */
  readonly allow?: readonly string[];
}

const optionsSchema = connectOptionsSchema.extend({
  require: z.array(nameSchema).optional(),
  allow: z.array(nameSchema).optional(),
});

/** How long closing waits for invocations to let go. */
const CLOSE_GRACE_MS = 2000;

/** Joins the bus as an agent. One is enough for a process: pass it to every `Agent`. */
export async function connectBus(options: BusOptions = {}): Promise<Bus> {
  checkSetup("The bus's configuration", optionsSchema, options as unknown);
  const barred = options.require?.find((service) => options.allow && !options.allow.includes(service));
  if (barred) throw new SetupError(`"${barred}" is required but not allowed. Add it to allow.`);

  const connection = await Connection.open('hookbus agent', options);
  return connection.starting('read the catalog', async () => {
    const catalog = new CatalogCopy(connection, await Catalog.open(connection));
    await catalog.current();
    return new Bus(connection, catalog, options);
  });
}

/** The hooks that run in other processes. */
export class Bus implements HookSource {
  /** Conversations in JetStream, for a `SessionManager`. */
  readonly sessions: Sessions;

  readonly #connection: Connection;
  readonly #catalog: CatalogCopy;
  readonly #required: readonly string[];
  readonly #allowed: readonly string[] | undefined;
  readonly #services = new Map<string, Service>();
  readonly #invocations = new Activity();

  constructor(connection: Connection, catalog: CatalogCopy, { require = [], allow }: BusOptions) {
    this.sessions = new Sessions(connection);
    this.#connection = connection;
    this.#catalog = catalog;
    this.#required = [...require];
    this.#allowed = allow && [...allow];
  }

  /** Whether NATS is reachable right now. */
  get connected(): boolean {
    return this.#connection.connected && !this.#connection.closed;
  }

  async open(context: InvocationContext, signal: AbortSignal): Promise<OpenHooks> {
    const entries = await untilAborted(signal, this.#readCatalog());
    const contextJson = encodeJson(context);
    const links = this.#bindingManifests(entries).map(
      (manifest) => new ServiceLink(this.#service(manifest.service), manifest, contextJson),
    );
    this.#invocations.begin();
    const close = async () => {
      for (const link of links) link.close();
      this.#invocations.end();
    };
    try {
      await Promise.all(links.map((link) => link.open(context.agent, signal)));
      signal.throwIfAborted();
      for (const { manifest } of links) this.#checkEnforced(manifest);
    } catch (error) {
      await close();
      throw error;
    }
    return { hooks: links.flatMap((link) => link.hooks()), close };
  }

  async close(): Promise<void> {
    await settleWithin(CLOSE_GRACE_MS, this.#invocations.idle());
    await this.#connection.close();
  }

  async #readCatalog(): Promise<ReadonlyMap<string, CatalogEntry>> {
    try {
      return await this.#catalog.current();
    } catch (cause) {
      const detail = `can't tell which hooks apply, as its catalog can't be read: ${this.#connection.explain(cause)}. Check NATS.`;
      throw blocked(undefined, { code: 'unavailable', detail, cause });
    }
  }

  #bindingManifests(entries: ReadonlyMap<string, CatalogEntry>): ServiceManifest[] {
    for (const service of this.#required) {
      if ((entries.get(service) ?? 'removed') !== 'removed') continue;
      const detail = `is required but not registered in the namespace "${this.#connection.namespace}". Start its worker.`;
      throw blocked(service, { code: 'unavailable', detail });
    }
    const manifests: ServiceManifest[] = [];
    for (const [service, entry] of entries) {
      if (entry === 'removed' || (this.#allowed && !this.#allowed.includes(service))) continue;
      if ('unreadable' in entry) {
        const advice = `Restart its worker, or take it out with "hookbus remove ${service}".`;
        throw blocked(service, {
          code: 'invalid',
          detail: `has a catalog entry that can't be read: ${entry.unreadable}. ${advice}`,
        });
      }
      manifests.push(entry);
    }
    return manifests;
  }

  #checkEnforced({ service, specs }: ServiceManifest): void {
    if (!this.#required.includes(service) || specs.some(({ shadow }) => !shadow)) return;
    throw blocked(service, {
      code: 'unavailable',
      detail: 'is required, but all of its hooks are shadowed. Enforce them.',
    });
  }

  #service(name: string): Service {
    const service = this.#services.get(name) ?? new Service(this.#connection, name);
    this.#services.set(name, service);
    return service;
  }
}

function blocked(service: string | undefined, failure: Failure): HookError {
  return new HookError({ service, event: 'BeforeInvocation' }, failure);
}
