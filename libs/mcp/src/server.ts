import { type CallToolResult, ProtocolError, SdkHttpError, type Tool } from '@modelcontextprotocol/client';
import { HookbusError } from 'hookbus';
import { untilAborted } from 'hookbus/internal/async';
import type { Fields } from 'hookbus/internal/values';
import { Connection } from './connection.js';
import { NotDelivered } from './link.js';
import { labelOf, type Settings } from './options.js';

/** After this long, an HTTP server may have forgotten the session. A ping finds out, as a call can't be sent again. */
const IDLE_MS = 5000;

/** A function that makes an agent for each conversation may start a server each time, and has nowhere to close it. */
const abandoned = new FinalizationRegistry<Connection>((connection) => void connection.close());

/** A call that got no result from the server. Its message is for the model. */
class McpError extends HookbusError<'unavailable'> {
  override readonly name = 'McpError';

  constructor(reason: string, mayHaveRun: boolean, cause?: unknown) {
    const effect = mayHaveRun ? 'The tool may or may not have run.' : 'The tool did not run.';
    super('unavailable', `The call to the MCP server failed: ${reason}. ${effect}`, { cause });
  }
}

/** An MCP server through all of its restarts. Each call is sent once, and a failure is mended for the next one. */
export class Server {
  #connection: Connection | undefined;
  /** A start or a check that is under way, which all calls wait for. */
  #mending: Promise<Connection> | undefined;
  #isSuspect = false;
  #lastAnswerAt = 0;
  #closed = false;

  constructor(private readonly settings: Settings) {}

  async listTools(): Promise<Tool[]> {
    const connection = await this.#mend();
    const { client } = connection;
    if (!client.getServerCapabilities()?.tools) return [];
    return (await connection.starting((options) => client.listTools(undefined, options))).tools;
  }

  async call(name: string, input: Fields, signal: AbortSignal): Promise<CallToolResult> {
    const connection = this.#healthyConnection() ?? (await untilAborted(signal, this.#mendForCall()));
    const timeout = this.settings.timeoutMs;
    try {
      // Not `callTool`, which may repeat a call, and withholds a result that is at odds with the tool's output schema.
      const request = { method: 'tools/call', params: { name, arguments: input } } as const;
      const result = await connection.client.request(request, { signal, timeout });
      this.#lastAnswerAt = performance.now();
      return result;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ProtocolError) return { isError: true, content: [{ type: 'text', text: error.message }] };
      this.#isSuspect = true;
      const wasRefused = error instanceof NotDelivered || (error instanceof SdkHttpError && error.status < 500);
      throw new McpError(connection.reasonFor(error, `${timeout} ms`), !wasRefused, error);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#connection?.close();
  }

  #healthyConnection(): Connection | undefined {
    const isIdle = 'url' in this.settings && performance.now() - this.#lastAnswerAt > IDLE_MS;
    return this.#mending || this.#isSuspect || isIdle || this.#connection?.hasEnded ? undefined : this.#connection;
  }

  async #mendForCall(): Promise<Connection> {
    try {
      return await this.#mend();
    } catch (error) {
      throw new McpError(this.#closed ? 'it has been closed' : 'it is down, and did not start again', false, error);
    }
  }

  #mend(): Promise<Connection> {
    this.#mending ??= this.#checkOrStart().finally(() => {
      this.#mending = undefined;
    });
    return this.#mending;
  }

  async #checkOrStart(): Promise<Connection> {
    const earlier = this.#connection;
    // A server that is only slow at one call keeps its state, and its other calls.
    const isWell = earlier && !earlier.hasEnded && (await earlier.answersPing());
    const connection = isWell ? earlier : await this.#replace(earlier);
    this.#isSuspect = false;
    this.#lastAnswerAt = performance.now();
    return connection;
  }

  async #replace(earlier: Connection | undefined): Promise<Connection> {
    // First, as the old process may hold a port or a lock.
    await earlier?.close();
    if (this.#closed) throw new Error(`${labelOf(this.settings)} has been closed.`);
    const connection = new Connection(this.settings);
    this.#connection = connection;
    abandoned.unregister(this);
    abandoned.register(this, connection, this);
    await connection.open().catch((error: Error) => {
      // The model isn't told why, so the operator must be.
      if (earlier && !this.#closed) process.emitWarning(error.message, { code: 'HOOKBUS_MCP_DOWN' });
      throw error;
    });
    return connection;
  }
}
