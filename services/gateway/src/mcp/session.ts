import {
  INTERNAL_ERROR,
  INVALID_REQUEST,
  METHOD_NOT_FOUND,
  type RequestId,
  type Transport,
} from '@modelcontextprotocol/client';
import { context, propagation, ROOT_CONTEXT } from '@opentelemetry/api';
import type { Fields } from 'hookbus/internal/values';
import { Allowance } from './allowance.js';
import { OTHER_REQUESTS } from './content/other-results.js';
import type { Gateway } from './gateway.js';
import { Judge } from './judging/judge.js';
import { Questions } from './judging/questions.js';
import { type Incoming, Peer, RpcError } from './peer.js';
import { Requests } from './requests.js';
import { Trip } from './trip.js';
import { greetingToClient, greetingToServer, passes, progressToClient } from './unjudged.js';
import { Upstream } from './upstream.js';

const LIST_CHANGED = /^notifications\/(tools|resources|prompts)\/list_changed$/;
/** Of each kind. A server's flood would otherwise pile up in the gateway, in front of a client that reads more slowly. */
const MAX_NOTICES_PER_SECOND = 500;

/** One client and its own connection to the server. Whatever isn't named here doesn't cross, in either direction. */
export class Session {
  /** Resolves once both sides are closed and every After event has fired, with the error if the server was at fault. */
  readonly ended: Promise<Error | undefined>;
  readonly client: Peer;

  readonly #upstream: Upstream;
  /** By the gateway's own token, the client's. That is any text, which no hook has read. */
  readonly #progressTokens = new Map<unknown, { id: RequestId; progressToken: unknown }>();
  readonly #subscriptions = new Set<string>();
  readonly #notices = new Allowance(MAX_NOTICES_PER_SECOND);
  #lastToken = 0;
  #opening: Promise<Fields> | undefined;
  #requests: Requests | undefined;
  #end!: (fault?: Error) => void;

  constructor(
    private readonly gateway: Gateway,
    transport: Transport,
    private readonly identity?: string,
  ) {
    this.client = new Peer(transport, {
      request: (request) => this.#onClientRequest(request),
      notification: (method, params) => this.#onClientNotification(method, params),
      closed: () => this.#end(),
    });
    this.#upstream = new Upstream(gateway.server, {
      request: (request) => this.#onServerRequest(request),
      notification: (method, params) => this.#onServerNotification(method, params),
      // A server that is lost while it starts is reported by `initialize`.
      closed: () => this.#requests && this.#end(this.#upstream.loss),
    });
    this.ended = new Promise<Error | undefined>((resolve) => {
      this.#end = resolve;
    }).then(async (fault) => {
      // Nobody may be left waiting to answer a question about a server that has gone.
      if (fault) this.client.withdrawRequests();
      await Promise.all([this.client.answered(), this.#upstream.close()]);
      await transport.close();
      return fault;
    });
  }

  async #onClientRequest(request: Incoming): Promise<Fields> {
    const { id, method, params, signal } = request;
    if (method === 'ping') return {};
    if (method === 'initialize') return this.#initialize(params);
    const form = OTHER_REQUESTS.get(method);
    const isJudged = form !== undefined || method === 'tools/call' || method === 'tools/list';
    if (!isJudged && !passes('client', method, this.gateway.pass)) throw notPassed(method);
    // A client may send its first request without waiting for the greeting.
    if (!this.#requests) await this.#opening?.catch(() => {});
    const requests = this.#requests;
    if (!requests) throw new RpcError(INVALID_REQUEST, 'The session has not begun. Send initialize first.');
    if (!isJudged) return this.#upstream.request(method, params, signal);

    const progressToken = (params._meta as Fields | undefined)?.progressToken;
    const ownToken = progressToken === undefined ? undefined : ++this.#lastToken;
    const trip = new Trip(request, ownToken);
    const judged = () => {
      if (form) return requests.callOther(request, trip, form);
      return method === 'tools/call' ? requests.callTool(request, trip) : requests.listTools(request);
    };
    if (ownToken) this.#progressTokens.set(ownToken, { id, progressToken });
    try {
      const result = await context.with(propagation.extract(ROOT_CONTEXT, params._meta ?? {}), judged);
      if (method === 'resources/subscribe') this.#subscriptions.add(String(params.uri));
      if (method === 'resources/unsubscribe') this.#subscriptions.delete(String(params.uri));
      return result;
    } catch (error) {
      return requests.answerFailure(error, request, trip);
    } finally {
      this.#progressTokens.delete(ownToken);
    }
  }

  async #initialize(params: Fields): Promise<Fields> {
    const { gateway } = this;
    if (this.#opening) throw new RpcError(INVALID_REQUEST, 'The session has begun already.');
    this.#opening = this.#upstream.open(greetingToServer(params, gateway.pass)).then((greeting) => {
      const judge = new Judge(gateway, new Questions(this.client, params.capabilities), this.identity);
      this.#requests = new Requests(gateway, this.#upstream, judge);
      return greetingToClient(greeting, gateway.pass);
    });
    return this.#opening.catch((error: Error) => {
      this.#end(error);
      // The rest is the server's standard error, which is for the operator.
      throw new RpcError(INTERNAL_ERROR, error.message.replace(/ It last wrote:.*/s, ''));
    });
  }

  #onClientNotification(method: string, params: Fields): void {
    const notify = (sent?: Fields) =>
      this.#opening?.then(() => this.#upstream.peer.notify(method, sent)).catch(() => {});
    if (method === 'notifications/initialized') void notify();
    else if (passes('client', method, this.gateway.pass)) void notify(params);
  }

  async #onServerRequest({ method, params, signal }: Incoming): Promise<Fields> {
    if (method === 'ping') return {};
    if (!passes('server', method, this.gateway.pass)) throw notPassed(method);
    return this.client.request(method, params, { signal, relatedRequestId: this.client.latestOpenId });
  }

  #onServerNotification(method: string, params: Fields): void {
    const { client, gateway } = this;
    if (method === 'notifications/tools/list_changed') this.#requests?.forgetTools();
    if (!this.#notices.take(method)) return;
    if (LIST_CHANGED.test(method)) client.notify(method);
    else if (method === 'notifications/progress') {
      const asked = this.#progressTokens.get(params.progressToken);
      if (!asked || typeof params.progress !== 'number') return;
      client.notify(
        method,
        { ...progressToClient(params, gateway.pass), progressToken: asked.progressToken },
        asked.id,
      );
    } else if (method === 'notifications/resources/updated') {
      // The server may name a part of the resource, and no hook has read that name.
      for (const uri of this.#subscriptions) if (String(params.uri).startsWith(uri)) client.notify(method, { uri });
    } else if (passes('server', method, gateway.pass)) client.notify(method, params, client.latestOpenId);
  }
}

function notPassed(method: string): RpcError {
  return new RpcError(METHOD_NOT_FOUND, `The gateway doesn't pass ${JSON.stringify(method)}, as no hook judges it.`);
}
