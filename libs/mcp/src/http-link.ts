import {
  type JSONRPCMessage,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import { settleWithin } from 'hookbus/internal/async';
import { type Link, MAX_MESSAGE_BYTES, NotDelivered, TOO_LARGE } from './link.js';
import type { HttpSettings } from './options.js';

const GOODBYE_MS = 1000;

interface OpenRequest {
  readonly controller: AbortController;
  readonly resolve: () => void;
}

/** A server over Streamable HTTP. It adds to the SDK's transport that no request outlasts its use or its connection. */
export class HttpLink extends StreamableHTTPClientTransport implements Link {
  readonly #open = new Map<unknown, OpenRequest>();

  /** With `standingStream` it also hears what the server sends between requests, which keeps a program alive. */
  constructor({ url, headers }: HttpSettings, { standingStream = false } = {}) {
    super(url, { requestInit: { headers }, fetch: standingStream ? fetchAll : fetchAnswers });
    // The client calls this before its own handler.
    this.onmessage = (message) => {
      if (!('method' in message)) this.#open.get(message.id)?.resolve();
    };
  }

  /** For a request, it rejects if the stream ends without the answer. The SDK would wait for the time-out. */
  override async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!('method' in message && 'id' in message)) {
      if ('method' in message && message.method === 'notifications/cancelled') this.#drop(message.params?.requestId);
      return super.send(message, options);
    }
    const controller = new AbortController();
    await new Promise<void>((resolve, reject) => {
      this.#open.set(message.id, { controller, resolve });
      const onRequestStreamEnd = () => reject(new Error('its response ended without an answer, or passed 32 MiB'));
      super.send(message, { ...options, requestSignal: controller.signal, onRequestStreamEnd }).catch(reject);
    }).finally(() => this.#open.delete(message.id));
  }

  override async close(): Promise<void> {
    await settleWithin(GOODBYE_MS, this.terminateSession());
    await super.close();
  }

  advice(error: unknown): string {
    const status = error instanceof SdkHttpError ? error.status : undefined;
    return status === 401 || status === 403
      ? 'Pass a valid login in headers, such as { Authorization: "Bearer …" }.'
      : 'Check that it is running, and that url is its Streamable HTTP endpoint, which often ends in /mcp.';
  }

  #drop(id: unknown): void {
    const request = this.#open.get(id);
    request?.resolve();
    request?.controller.abort();
  }
}

/** A standing stream has no end, so its size can't be limited. */
function fetchAll(url: string | URL, init?: RequestInit): Promise<Response> {
  return init?.method === 'GET' ? fetch(url, init) : fetchAnswers(url, init);
}

/** Limits each response, and declines the standing stream of notifications, which would keep a program alive. */
async function fetchAnswers(url: string | URL, init?: RequestInit): Promise<Response> {
  if (init?.method === 'GET' && !new Headers(init.headers).has('last-event-id'))
    return new Response(null, { status: 405 });
  const response = await fetch(url, init).catch((error: Error) => {
    const { code, message } = (error.cause ?? error) as NodeJS.ErrnoException;
    const Failure = code === 'ECONNREFUSED' || code === 'ENOTFOUND' ? NotDelivered : Error;
    throw new Failure(`the connection failed (${message || code})`, { cause: error });
  });
  if (!response.body) return response;
  let bytes = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      bytes += chunk.length;
      if (bytes > MAX_MESSAGE_BYTES) throw new Error(TOO_LARGE);
      stream.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(limit), response);
}
