import { type InvocationContext, SetupError } from 'hookbus';
import { settleWithin, untilAborted } from 'hookbus/internal/async';
import type { HookSource, OpenHooks } from 'hookbus/internal/contract';
import { checkSetup, nameSchema } from 'hookbus/internal/setup';
import { encodeJson } from 'hookbus/internal/values';
import { z } from 'zod';
import { Activity } from '../activity.js';
import { Catalog } from '../catalog/catalog.js';
import { CatalogCopy, type CatalogView } from '../catalog/catalog-copy.js';
import { type ConnectOptions, connectOptionsSchema } from '../connect-options.js';
import { Connection } from '../connection.js';
import { Binding, blocked, warnOfMisspeltAllow } from './binding.js';
import { Service } from './service.js';
import { ServiceLink } from './service-link.js';
import { TailFeed } from './tail-feed.js';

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

/** Connects and reads the catalog. `Hooks` is `RemoteHooks`, or a subclass that offers more over the same connection. */
export async function joinAsAgent<T extends RemoteHooks>(
  options: BusOptions,
  Hooks: new (connection: Connection, catalog: CatalogCopy, options: BusOptions) => T,
): Promise<T> {
  checkSetup("The bus's configuration", optionsSchema, options as unknown);
  const barred = options.require?.find((service) => options.allow && !options.allow.includes(service));
  if (barred) throw new SetupError(`"${barred}" is required but not allowed. Add it to allow.`);

  const connection = await Connection.open('hookbus agent', options);
  return connection.starting('read the catalog', async () => {
    const catalog = new CatalogCopy(connection, await Catalog.open(connection));
    warnOfMisspeltAllow(options.allow, (await catalog.current()).services);
    return new Hooks(connection, catalog, options);
  });
}

/** The hooks that run in other processes. */
export class RemoteHooks implements HookSource {
  readonly #connection: Connection;
  readonly #catalog: CatalogCopy;
  readonly #binding: Binding;
  readonly #tail: TailFeed;
  readonly #services = new Map<string, Service>();
  readonly #invocations = new Activity();

  constructor(connection: Connection, catalog: CatalogCopy, options: BusOptions) {
    this.#connection = connection;
    this.#catalog = catalog;
    this.#binding = new Binding(connection.namespace, options);
    this.#tail = new TailFeed(connection);
  }

  /** Whether NATS is reachable right now. */
  get connected(): boolean {
    return this.#connection.connected && !this.#connection.closed;
  }

  async open(context: InvocationContext, signal: AbortSignal): Promise<OpenHooks> {
    const { services, controls } = await untilAborted(signal, this.#readCatalog());
    const contextJson = encodeJson(context);
    const links = this.#binding.manifestsIn(services).map((manifest) => {
      const terms = { manifest, contextJson, controls: controls.get(manifest.service) };
      const link = new ServiceLink(this.#service(manifest.address), terms);
      this.#binding.checkEnforced(context.agent, manifest, link.specs);
      return link;
    });
    this.#invocations.begin();
    const close = async () => {
      for (const link of links) link.close();
      this.#invocations.end();
    };
    try {
      await Promise.all(links.map((link) => link.open(context.agent, signal)));
      signal.throwIfAborted();
    } catch (error) {
      await close();
      throw error;
    }
    return { hooks: links.flatMap((link) => link.hooks()), close, tap: this.#tail.tap };
  }

  async close(): Promise<void> {
    await settleWithin(CLOSE_GRACE_MS, this.#invocations.idle());
    await this.#connection.close();
  }

  async #readCatalog(): Promise<CatalogView> {
    try {
      return await this.#catalog.current();
    } catch (cause) {
      const detail = `can't tell which hooks apply, as its catalog can't be read: ${this.#connection.explain(cause)}. Check NATS.`;
      throw blocked(undefined, { code: 'unavailable', detail, cause });
    }
  }

  #service(address: string): Service {
    const service = this.#services.get(address) ?? new Service(this.#connection, this.#catalog, address);
    this.#services.set(address, service);
    return service;
  }
}
