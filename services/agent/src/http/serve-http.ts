import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import cors from 'cors';
import type { Logger } from 'hookbus/bus';
import { isLoopback } from 'hookbus/internal/rpc/loopback';
import { toFailure } from '../calls/failures.js';
import { cantListen, type Listener, type Service, toAddress } from '../listener.js';
import { Origins } from '../security/origins.js';
import { sendFailure } from './replies.js';
import { route } from './routes.js';

interface HttpOptions {
  readonly port: number;
  readonly allowOrigins: readonly string[];
  readonly logger: Logger | undefined;
}

const SERVER_OPTIONS = {
  // Finds callers that vanished without hanging up.
  keepAlive: true,
  keepAliveInitialDelay: 60_000,
  // Longer than the minute that proxies commonly keep an idle connection, or they would reuse one just as it closes.
  keepAliveTimeout: 75_000,
};

/** It reflects any origin, so a request must have passed `Origins` first. */
const allowOrigin = cors({ origin: true, credentials: true, methods: ['GET', 'POST', 'DELETE'], maxAge: 600 });

export async function serveHttp(service: Service, { port, allowOrigins, logger }: HttpOptions): Promise<Listener> {
  const { host, tls, calls } = service;
  const origins = new Origins(allowOrigins, { onLoopback: isLoopback(host), secure: tls !== undefined });

  function onRequest(request: IncomingMessage, response: ServerResponse): void {
    response.setHeader('cache-control', 'no-store, no-transform').setHeader('x-content-type-options', 'nosniff');
    // So that the caller's next try can reach another replica.
    if (calls.draining) response.setHeader('connection', 'close');
    try {
      origins.check(request.headers);
    } catch (error) {
      // The browser hides the answer from the page, so its developer needs the log.
      logger?.warn({ origin: request.headers.origin, host: request.headers.host }, 'An origin is not allowed');
      return sendFailure(response, toFailure(error));
    }
    allowOrigin(request, response, () => {
      try {
        route(service, request, response);
      } catch (error) {
        sendFailure(response, toFailure(error));
      }
    });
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
