import { EventEmitter } from 'node:events';
import { type JetStreamClient, type JetStreamManager, jetstreamManager } from '@nats-io/jetstream';
import { errors, type Msg, type NatsConnection, type ServerInfo, type Subscription } from '@nats-io/transport-node';
import { SetupError } from 'hookbus';
import { settleWithin } from 'hookbus/internal/async';
import { toErrorInfo } from 'hookbus/internal/events';
import { checkName } from 'hookbus/internal/setup';
import type { Role } from './account-layout.js';
import { withEnvironment } from './connect-environment.js';
import { type ConnectOptions, readUrls } from './connect-options.js';
import { connectOrGiveUp } from './login-attempts.js';
import { checkVersion } from './server-version.js';

const CONNECT_TIMEOUT_MS = 5000;
const JETSTREAM_TIMEOUT_MS = 2000;
const FLUSH_TIMEOUT_MS = 1000;
const MAX_PIECE_BYTES = 512 * 1024;
/** For the envelope and headers around a piece. */
const PIECE_OVERHEAD_BYTES = 2048;
/** Short, as a replica that is stopping waits only for the invocations that it has heard of. */
const POSTPONE_MS = 20;

/** A NATS connection that never gives up, with what every part of the bus needs from it. */
export class Connection extends EventEmitter<{ reconnect: [] }> {
  readonly js: JetStreamClient;
  connected = true;
  /** The last thing that NATS's permissions refused. It explains a request that got no answer. */
  denial: string | undefined;
  #server: ServerInfo;
  #outbox: { subject: string; data: Uint8Array; reply: string | undefined }[] = [];
  /** By subject. */
  readonly #postponed = new Map<string, Uint8Array[]>();
  #postponing: NodeJS.Timeout | undefined;

  /** Throws a `SetupError` that says what to do. */
  static async open(name: string, stated: ConnectOptions): Promise<Connection> {
    const options = stated.servers === undefined ? await withEnvironment(stated) : stated;
    const { namespace = 'default', authenticator, user, pass, token, tls, inboxPrefix } = options;
    checkName('namespace', namespace);
    const { servers, ...fromUrl } = readUrls(options.servers ?? 'nats://127.0.0.1:4222');
    const given = Object.entries({ authenticator, user, pass, token, tls, inboxPrefix });
    const nats = await connectOrGiveUp({
      servers,
      ...fromUrl,
      ...Object.fromEntries(given.filter(([, value]) => value !== undefined)),
      name,
      timeout: CONNECT_TIMEOUT_MS,
      // By default the client closes for good after 20 s without a server.
      maxReconnectAttempts: -1,
      ignoreAuthErrorAbort: true,
      reconnectTimeWait: 100,
      reconnectJitterTLS: 100,
      pingInterval: 5000,
      noAsyncTraces: true,
    }).catch((cause: unknown) => {
      const advice = adviceFor(cause, Boolean(tls ?? fromUrl.tls));
      throw new SetupError(`Can't connect to NATS at ${servers.join(', ')}: ${toErrorInfo(cause).message}. ${advice}`, {
        cause,
      });
    });
    if (!nats.info?.jetstream) {
      await nats.close();
      throw new SetupError(
        `NATS at ${servers.join(', ')} has no JetStream, which holds the catalog. Start it with "nats-server -js".`,
      );
    }
    const manager = await jetstreamManager(nats, { checkAPI: false, timeout: JETSTREAM_TIMEOUT_MS });
    const { storeReplicas, storeLimits, role } = options;
    const connection = new Connection(nats, manager, namespace, { storeReplicas, storeLimits }, role);
    await connection.starting('use NATS', async () => checkVersion(connection));
    return connection;
  }

  private constructor(
    readonly nats: NatsConnection,
    readonly manager: JetStreamManager,
    readonly namespace: string,
    readonly options: Pick<ConnectOptions, 'storeReplicas' | 'storeLimits'>,
    /** Set on a confined server. */
    readonly role: Role | undefined,
  ) {
    super();
    this.setMaxListeners(0);
    this.js = manager.jetstream();
    this.#server = nats.info as ServerInfo;
    void this.#watchStatus();
  }

  get closed(): boolean {
    return this.nats.isClosed();
  }

  /** The server that this is connected to, or last was. The client forgets it while it reconnects. */
  get server(): ServerInfo {
    this.#server = this.nats.info ?? this.#server;
    return this.#server;
  }

  /** A leaf node that stands alone reports a cluster too, under its own name. */
  get isClustered(): boolean {
    const { cluster, server_name } = this.server;
    return Boolean(cluster) && cluster !== server_name;
  }

  /** The most that one message carries. Larger things go in pieces of this size. */
  get pieceBytes(): number {
    const limit = this.server.max_payload;
    return Math.min(MAX_PIECE_BYTES, Math.max(limit - PIECE_OVERHEAD_BYTES, Math.floor(limit / 2)));
  }

  /** Like a message that is sent while NATS is away, one that is sent after closing is dropped. */
  publish(subject: string, data: Uint8Array, reply?: string): void {
    if (data.length > this.server.max_payload)
      throw new RangeError(`${data.length} bytes is more than NATS's max_payload`);
    if (this.#postponed.size > 0) this.#sendPostponed(subject);
    // The client writes after each microtask that publishes. Waiting for them all makes one write of many.
    if (this.#outbox.push({ subject, data, reply }) === 1) process.nextTick(this.#sendOutbox);
  }

  /**
   * For a small message that nobody waits for. It leaves just ahead of the next one to its subject, or else very soon.
   * Waking the receiver costs more than the message does, and on a busy bus this spares it.
   */
  publishSoon(subject: string, data: Uint8Array): void {
    const waiting = this.#postponed.get(subject);
    if (waiting) waiting.push(data);
    else this.#postponed.set(subject, [data]);
    this.#postponing ??= setTimeout(this.#sendAllPostponed, POSTPONE_MS);
  }

  #sendPostponed(subject: string): void {
    const waiting = this.#postponed.get(subject);
    if (!waiting) return;
    this.#postponed.delete(subject);
    for (const data of waiting) this.publish(subject, data);
  }

  readonly #sendAllPostponed = (): void => {
    clearTimeout(this.#postponing);
    this.#postponing = undefined;
    for (const subject of this.#postponed.keys()) this.#sendPostponed(subject);
  };

  readonly #sendOutbox = (): void => {
    const outbox = this.#outbox;
    this.#outbox = [];
    if (this.closed) return;
    for (const message of outbox) this.nats.publish(message.subject, message.data, message);
  };

  /** Handles messages as they come. `for await` would take them one at a time. */
  subscribe(subject: string, handle: (message: Msg) => void, queue?: string): Subscription {
    return this.nats.subscribe(subject, {
      queue,
      callback: (error, message) => {
        if (error) this.denial = error.message;
        else handle(message);
      },
    });
  }

  /** Why a request failed, in a few words. */
  explain(error: unknown): string {
    if (this.closed) return 'the connection to NATS is closed';
    if (!this.connected) return 'NATS is not reachable';
    const { message } = toErrorInfo(error);
    return this.denial && error instanceof errors.TimeoutError ? this.denial : message;
  }

  /** Runs a step of start-up. If it fails, the connection is closed and the error says what was being done. */
  async starting<T>(what: string, step: () => Promise<T>): Promise<T> {
    try {
      return await step();
    } catch (cause) {
      const error =
        cause instanceof SetupError ? cause : new SetupError(`Can't ${what}: ${this.explain(cause)}.`, { cause });
      await this.close();
      throw error;
    }
  }

  /** Sends what is still buffered, if NATS is there to take it. */
  async close(): Promise<void> {
    this.#sendAllPostponed();
    if (this.closed) return;
    this.#sendOutbox();
    await settleWithin(FLUSH_TIMEOUT_MS, this.connected ? this.nats.flush() : Promise.resolve());
    await this.nats.close();
  }

  async #watchStatus(): Promise<void> {
    for await (const status of this.nats.status()) {
      if (status.type === 'disconnect') this.connected = false;
      if (status.type === 'error' && status.error instanceof errors.PermissionViolationError)
        this.denial = status.error.message;
      if (status.type === 'reconnect') {
        this.connected = true;
        this.emit('reconnect');
      }
    }
  }
}

function adviceFor(error: unknown, usesTls: boolean): string {
  if (error instanceof errors.AuthorizationError) return 'Check the credentials.';
  const { message } = toErrorInfo(error);
  // A server that refuses a client's certificate just hangs up, which the client may report as a timeout.
  return /certificate|tls|ssl/i.test(message) || (usesTls && !/refused|getaddrinfo/i.test(message))
    ? "Check the server's TLS settings against NATS_CA, NATS_CERT and NATS_KEY, or the tls option."
    : 'Start one with "nats-server -js", or set NATS_URL to where it runs. "hookbus dev" starts its own.';
}
