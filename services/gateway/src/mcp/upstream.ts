import { LATEST_PROTOCOL_VERSION, SdkHttpError, SUPPORTED_PROTOCOL_VERSIONS } from '@modelcontextprotocol/client';
import { HookbusError, SetupError } from 'hookbus';
import { manifest } from 'hookbus/internal/manifest';
import { HttpLink, type Link, labelOf, NotDelivered, type Settings, StdioLink } from 'hookbus/internal/mcp';
import type { Fields } from 'hookbus/internal/values';
import { type Handlers, Peer, RpcError, TimedOut } from './peer.js';

/** The server gave no usable answer. The message holds none of its words, so any client may read it. */
export class ServerError extends HookbusError<'unavailable'> {
  override readonly name = 'McpError';

  constructor(reason: string, mayHaveRun = true) {
    const effect = mayHaveRun ? 'The request may or may not have run.' : 'The request did not run.';
    super('unavailable', `The call to the MCP server failed: ${reason}. ${effect}`);
  }
}

const LOGIN_ADVICE = 'Set HOOKBUS_MCP_AUTHORIZATION to a valid login, such as "Bearer …".';

/** One run of the server's process, or one session with it. Each client has its own, as servers keep state for a client. */
export class Upstream {
  readonly peer: Peer;
  readonly #link: Link;
  #hasExpired = false;

  constructor(
    private readonly settings: Settings,
    handlers: Handlers,
  ) {
    this.#link = 'url' in settings ? new HttpLink(settings, { standingStream: true }) : new StdioLink(settings);
    this.peer = new Peer(this.#link, handlers);
  }

  /** Starts the server and greets it, and resolves with its answer. Rejects with a `SetupError`. */
  async open(greeting: Fields): Promise<Fields> {
    const timeoutMs = this.settings.startTimeoutMs;
    const isKnown = (version: unknown): version is string => SUPPORTED_PROTOCOL_VERSIONS.includes(version as string);
    try {
      await this.#link.start();
      const protocolVersion = isKnown(greeting.protocolVersion) ? greeting.protocolVersion : LATEST_PROTOCOL_VERSION;
      const answer = await this.peer.request('initialize', { ...greeting, protocolVersion }, { timeoutMs });
      // A later version may carry content in ways that the gateway doesn't know.
      if (!isKnown(answer.protocolVersion)) throw new Error(`it speaks no MCP up to ${LATEST_PROTOCOL_VERSION}`);
      this.#link.setProtocolVersion?.(answer.protocolVersion);
      return answer;
    } catch (cause) {
      const reason = this.#reasonFor(cause, timeoutMs);
      await this.close();
      const needsLogin = cause instanceof SdkHttpError && [401, 403].includes(cause.status);
      const advice = needsLogin ? LOGIN_ADVICE : this.#link.advice(cause);
      throw new SetupError(`${labelOf(this.settings)} did not start: ${reason}. ${advice}`, { cause });
    }
  }

  /** Rejects with the server's own `RpcError`, with a `ServerError` or with the signal's reason. */
  async request(method: string, params: Fields, signal?: AbortSignal): Promise<Fields> {
    const { timeoutMs } = this.settings;
    try {
      return await this.peer.request(method, params, { signal, timeoutMs });
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof RpcError) throw error;
      const status = error instanceof SdkHttpError ? error.status : undefined;
      const failure = new ServerError(
        this.#reasonFor(error, timeoutMs),
        !(error instanceof NotDelivered || (status && status < 500)),
      );
      if (status === 404) {
        this.#hasExpired = true;
        void this.close();
      }
      throw failure;
    }
  }

  /** For the operator, once the server has gone by itself. */
  get loss(): Error {
    const reason = this.#hasExpired ? 'it no longer knows the session' : (this.#link.whyEnded ?? 'it closed');
    return new Error(`${labelOf(this.settings)} is gone: ${reason}. Connect the client again.`);
  }

  close(): Promise<void> {
    return this.#link.close();
  }

  #reasonFor(error: unknown, timeoutMs: number): string {
    if (this.#link.whyEnded) return this.#link.whyEnded;
    if (error instanceof SdkHttpError) return `it answered with HTTP status ${error.status}`;
    if (error instanceof TimedOut) return `it gave no answer that is valid MCP within ${timeoutMs} ms`;
    const { name, message } = error as Error;
    return name === 'SyntaxError' || name === 'ZodError' ? 'its answer was not valid MCP' : message;
  }
}

/** Tries the server once, so that a mistake shows when the gateway starts, and not at its first client. */
export async function checkServer(settings: Settings): Promise<void> {
  const upstream = new Upstream(settings, { request: async () => ({}), notification() {}, closed() {} });
  await upstream.open({ capabilities: {}, clientInfo: { name: 'hookbus', version: manifest.version } });
  await upstream.close();
}
