import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import cors from 'cors';
import { isLoopback } from 'hookbus/internal/rpc/loopback';
import { type Failure, toFailure } from '../calls/failures.js';
import { cantListen, type Listener, toAddress } from '../listener.js';
import type { Access } from '../security/access.js';
import { Origins } from '../security/origins.js';
import { sendFailure } from './json.js';

export interface HttpOptions {
  readonly port: number;
  /** The origins whose pages may call the port, besides its own. */
  readonly allowOrigins: readonly string[];
  /** The response headers that those pages may read. */
  readonly exposedHeaders?: string[];
  /** Whether any site may link to what a request asks for. Only say so of a page that holds no data and changes nothing. */
  readonly isLinkable?: (request: IncomingMessage) => boolean;
  readonly isDraining: () => boolean;
  /** Gets each request whose origin is allowed. It must call `identify` or `httpCall` for all that isn't open to strangers. */
  readonly route: (request: IncomingMessage, response: ServerResponse) => void | Promise<void>;
  /** Answers for a refused origin, and for whatever `route` throws. The default is `sendFailure`. */
  readonly refuse?: (response: ServerResponse, failure: Failure) => void;
}

const SERVER_OPTIONS = {
  // Finds callers that vanished without hanging up.
  keepAlive: true,
  keepAliveInitialDelay: 60_000,
  // Longer than the minute that proxies commonly keep an idle connection, or they would reuse one just as it closes.
  keepAliveTimeout: 75_000,
};

export async function serveHttp({ service, host, tls, logger }: Access, options: HttpOptions): Promise<Listener> {
  const { port, allowOrigins, exposedHeaders, isDraining, route, refuse = sendFailure } = options;
  const origins = new Origins(allowOrigins, { service, onLoopback: isLoopback(host), secure: tls !== undefined });
  // It reflects any origin, so a request must have passed `origins` first.
  const allowOrigin = cors({
    origin: true,
    credentials: true,
    methods: ['GET', 'POST', 'DELETE'],
    exposedHeaders,
    maxAge: 600,
  });

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      await route(request, response);
    } catch (error) {
      refuse(response, toFailure(error));
    }
  }

  function onRequest(request: IncomingMessage, response: ServerResponse): void {
    response.setHeader('cache-control', 'no-store, no-transform').setHeader('x-content-type-options', 'nosniff');
    // So that the caller's next try can reach another replica.
    if (isDraining()) response.setHeader('connection', 'close');
    try {
      origins.check(request.headers, { isLinkable: options.isLinkable?.(request) });
    } catch (error) {
      // The browser hides the answer from the page, so its developer needs the log.
      logger?.warn({ origin: request.headers.origin, host: request.headers.host }, 'An origin is not allowed');
      return refuse(response, toFailure(error));
    }
    allowOrigin(request, response, () => void answer(request, response));
  }

  const server = tls
    ? createTlsServer({ ...SERVER_OPTIONS, ...tls.context, ...tls.handshake })
    : createServer(SERVER_OPTIONS);
  // A caller that asks before it sends a large body is told to go on only when the body is read.
  server.on('request', onRequest).on('checkContinue', onRequest);
  // `closeAllConnections` would miss those that are still in their TLS handshake.
  const sockets = new Set<Socket>();
  server.on('connection', (socket: Socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));

  await once(server.listen(port, host.replace(/^\[(.*)\]$/, '$1')), 'listening').catch((cause: unknown) => {
    throw cantListen(host, port, cause);
  });
  // Such as running out of file descriptors, which must not end the calls that are under way.
  server.on('error', ({ code }: NodeJS.ErrnoException) => logger?.warn({ code }, "A connection couldn't be accepted"));
  return {
    address: toAddress(host, (server.address() as AddressInfo).port),
    close: () => new Promise((resolve) => server.close(resolve)),
    destroy() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
