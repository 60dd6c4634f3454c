import {
  INTERNAL_ERROR,
  INVALID_REQUEST,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  type Transport,
} from '@modelcontextprotocol/client';
import type { Fields } from 'hookbus/internal/values';

/** The code for what a hook has refused, from the range that JSON-RPC leaves to applications. */
export const REFUSED = -31001;

/** A JSON-RPC error, which either side has sent or is to get. */
export class RpcError extends Error {
  override readonly name = 'RpcError';

  constructor(
    readonly code: number,
    message: string,
    readonly data?: unknown,
  ) {
    super(message);
  }
}

export interface Incoming {
  readonly id: RequestId;
  readonly method: string;
  readonly params: Fields;
  /** Aborts when the sender cancels the request, or leaves. */
  readonly signal: AbortSignal;
}

export interface Handlers {
  /** Only an `RpcError` that it rejects with is told to the sender. */
  request(request: Incoming): Promise<Fields>;
  notification(method: string, params: Fields): void;
  closed(): void;
}

export interface RequestOptions {
  readonly signal?: AbortSignal | undefined;
  readonly timeoutMs?: number | undefined;
  /** The other side's request that this one belongs to. Over HTTP, that chooses the stream. */
  readonly relatedRequestId?: RequestId | undefined;
}

export class TimedOut extends Error {}

type Answer = Exclude<JSONRPCMessage, { method: string }>;

/**
 * One side of the gateway, as plain JSON-RPC. The SDK's client and server would drop the fields that they don't know.
 * It numbers its own requests, so that neither side can answer one that was sent to the other, or by the gateway.
 */
export class Peer {
  readonly #incoming = new Map<RequestId, { controller: AbortController; answered: Promise<void> }>();
  readonly #outgoing = new Map<unknown, (answer: Answer | Error) => void>();
  #lastId = 0;
  #closed = false;

  constructor(
    private readonly transport: Transport & { closeSSEStream?(id: RequestId): void },
    private readonly handlers: Handlers,
  ) {
    const { onmessage } = transport;
    transport.onmessage = (message) => {
      onmessage?.(message);
      this.#receive(message);
    };
    transport.onclose = () => this.#onClosed();
  }

  /** The newest request that is still to be answered. */
  get latestOpenId(): RequestId | undefined {
    return [...this.#incoming.keys()].at(-1);
  }

  /** Resolves once the requests that are open now have been answered. */
  async answered(): Promise<void> {
    await Promise.all([...this.#incoming.values()].map(({ answered }) => answered));
  }

  abortAll(reason: Error): void {
    for (const { controller } of this.#incoming.values()) controller.abort(reason);
  }

  /** Stops waiting for the answers to its own requests. */
  withdrawRequests(): void {
    for (const settle of this.#outgoing.values()) settle(new Error('the connection has closed'));
  }

  request(method: string, params: Fields, { signal, timeoutMs, relatedRequestId }: RequestOptions): Promise<Fields> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (this.#closed) throw new Error('the connection has closed');
      const id = ++this.#lastId;
      const settle = (answer: Answer | Error) => {
        this.#outgoing.delete(id);
        clearTimeout(timer);
        signal?.removeEventListener('abort', onAbort);
        if (answer instanceof Error) reject(answer);
        else if ('result' in answer) resolve(answer.result);
        else reject(new RpcError(answer.error.code, answer.error.message, answer.error.data));
      };
      const cancel = (reason: Error) => {
        this.notify('notifications/cancelled', { requestId: id }, relatedRequestId);
        settle(reason);
      };
      const onAbort = () => cancel(signal?.reason as Error);
      const timer = timeoutMs === undefined ? undefined : setTimeout(() => cancel(new TimedOut()), timeoutMs);
      signal?.addEventListener('abort', onAbort);
      this.#outgoing.set(id, settle);
      this.transport.send({ jsonrpc: '2.0', id, method, params }, { relatedRequestId }).catch(settle);
    });
  }

  notify(method: string, params?: Fields, relatedRequestId?: RequestId): void {
    void this.#send({ jsonrpc: '2.0', method, params }, relatedRequestId);
  }

  /** A side that can't be written to has left, and its transport reports that. */
  #send(message: JSONRPCMessage, relatedRequestId?: RequestId): Promise<void> {
    return this.transport.send(message, { relatedRequestId }).catch(() => {});
  }

  #receive(message: JSONRPCMessage): void {
    if (!('method' in message)) this.#outgoing.get(message.id)?.(message);
    else if ('id' in message) this.#accept(message);
    else if (message.method !== 'notifications/cancelled') {
      this.handlers.notification(message.method, message.params ?? {});
    } else this.#incoming.get(message.params?.requestId as RequestId)?.controller.abort(new Cancelled());
  }

  #accept({ id, method, params = {} }: JSONRPCRequest): void {
    // It would take the place of the first, which nothing could then cancel or wait for.
    if (this.#incoming.has(id)) {
      const error = { code: INVALID_REQUEST, message: 'A request with this id is still open. Give each its own id.' };
      void this.#send({ jsonrpc: '2.0', id, error });
      return;
    }
    const controller = new AbortController();
    const { signal } = controller;
    const answered = this.handlers
      .request({ id, method, params, signal })
      .then(
        (result) => ({ result }),
        (error: unknown) => ({ error: toErrorObject(error) }),
      )
      .then(async (answer) => {
        this.#incoming.delete(id);
        if (signal.reason instanceof Cancelled) this.transport.closeSSEStream?.(id);
        else await this.#send({ jsonrpc: '2.0', id, ...answer });
      });
    this.#incoming.set(id, { controller, answered });
  }

  #onClosed(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.abortAll(new Cancelled());
    this.withdrawRequests();
    this.handlers.closed();
  }
}

class Cancelled extends Error {
  override readonly name = 'AbortError';
  override readonly message = 'The request was cancelled.';
}

function toErrorObject(error: unknown) {
  const { code, message, data } = error instanceof RpcError ? error : new RpcError(INTERNAL_ERROR, 'Internal error');
  return { code, message, ...(data !== undefined && { data }) };
}
