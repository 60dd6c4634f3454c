import { type InvocationContext, SetupError } from 'hookbus';
import { settleWithin, untilAborted } from 'hookbus/internal/async';
import { agentNamesOf, type HookSource, type HookSpec, type OpenHooks } from 'hookbus/internal/contract';
import { checkSetup, nameSchema } from 'hookbus/internal/setup';
import { encodeJson } from 'hookbus/internal/values';
import { z } from 'zod';
import { Activity } from '../activity.js';
import { Catalog, isManifest } from '../catalog/catalog.js';
import { CatalogCopy, type CatalogView } from '../catalog/catalog-copy.js';
import { type ConnectOptions, connectOptionsSchema } from '../connect-options.js';
import { Connection } from '../connection.js';
import { digestOfSession } from '../wire/digests.js';
import { encodeRequest } from '../wire/envelopes.js';
import { Subjects } from '../wire/subjects.js';
import { Binding, blocked, warnOfMisspeltAllow } from './binding.js';
import { ConversationLink } from './conversation-link.js';
import { Service } from './service.js';
import { ServiceLink } from './service-link.js';
import { TailFeed } from './tail-feed.js';

export interface BusOptions extends ConnectOptions {
  /** Services without which no invocation starts, even if NATS has lost its store. */
  readonly require?: readonly string[];
  /** The only services to consult. The others are sent nothing. */
  readonly allow?: readonly string[];
  /** The most memory for the stored conversations that this process keeps between turns. The default is 64 MiB, and 0 keeps none. */
  readonly historyCacheBytes?: number;
}

const optionsSchema = connectOptionsSchema.extend({
  require: z.array(nameSchema).optional(),
  allow: z.array(nameSchema).optional(),
  historyCacheBytes: z.int().nonnegative().optional(),
});

/** How long closing waits for invocations to let go. */
const CLOSE_GRACE_MS = 2000;
/** How long a deletion waits to learn of new services, before it tells those that it knows. */
const FORGET_PATIENCE_MS = 1000;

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
    // So that even this process's first turn finds the replica that has its conversation.
    for (const address of this.#calledByAll()) this.#service(address).roster.refresh();
  }

  /** Whether NATS is reachable right now. */
  get connected(): boolean {
    return this.#connection.connected && !this.#connection.closed;
  }

  async open(context: InvocationContext, signal: AbortSignal): Promise<OpenHooks> {
    // A roll call says nothing of the invocation, so it may overlap the check.
    for (const service of this.#services.values()) service.expectInvocation();
    const { services, controls } = await untilAborted(signal, this.#readCatalog());
    const contextJson = encodeJson(context);
    const session = `${context.agent} ${context.sessionId}`;
    let conversation: ConversationLink | undefined;
    const linkFor = (current: InvocationContext) => (conversation ??= new ConversationLink(current));
    const links = this.#binding.manifestsIn(services).map((manifest) => {
      const options = { manifest, contextJson, session, linkFor, controls: controls.get(manifest.service) };
      const link = new ServiceLink(this.#service(manifest.address), options);
      this.#binding.checkEnforced(context, manifest, link.specs);
      return link;
    });
    this.#invocations.begin();
    const close = async () => {
      for (const link of links) link.close();
      this.#invocations.end();
    };
    try {
      const opening = links.flatMap((link) => link.open(agentNamesOf(context), signal) ?? []);
      if (opening.length > 0) await Promise.all(opening);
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

  /** Has every replica drop what it has cached of a conversation. One that misses this drops it with age. */
  protected async forget(session: { readonly agent: string; readonly sessionId: string }): Promise<void> {
    const connection = this.#connection;
    await settleWithin(FORGET_PATIENCE_MS, Promise.allSettled([this.#catalog.current()]));
    const request = encodeRequest('', { $case: 'forget', value: digestOfSession(session) });
    for (const address of this.#catalog.lastSeen.services.keys()) {
      if (this.#binding.consults(address)) connection.publish(new Subjects(connection.namespace, address).all, request);
    }
  }

  /** The addresses of the services that every agent on this bus calls. One that is meant for others is sent nothing. */
  #calledByAll(): string[] {
    const isForAll = ({ kind, agents }: HookSpec) => kind !== 'observer' && !agents;
    return [...this.#catalog.lastSeen.services]
      .filter(([address, entry]) => this.#binding.consults(address) && isManifest(entry) && entry.specs.some(isForAll))
      .map(([address]) => address);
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
