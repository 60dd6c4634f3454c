import type { IncomingMessage } from 'node:http';
import { TLSSocket } from 'node:tls';
import type { Call, Reply } from '../calls/calls.js';
import { hungUp } from '../calls/failures.js';
import { toAddress } from '../listener.js';
import type { Access } from '../security/access.js';

/** A request as `Calls` takes it. Throws if its caller is not known. */
export function httpCall<T>(access: Access, method: string, request: IncomingMessage, reply: Reply<T>): Call<T> {
  return {
    transport: 'http',
    method,
    identity: identify(access, method, request),
    headers: request.headers,
    reply,
    onHangUp(listener) {
      // Not the response's own event, which never comes while it waits behind another on its connection.
      const { socket } = request;
      const closed = () => listener(hungUp());
      socket.once('close', closed);
      return () => void socket.off('close', closed);
    },
  };
}

/** Gives the caller's identity, or nothing if the service authenticates nobody. Throws for a stranger. */
export function identify({ authenticate }: Access, method: string, request: IncomingMessage): string | undefined {
  const { socket } = request;
  return authenticate({
    method,
    peer: toAddress(socket.remoteAddress ?? '', socket.remotePort ?? 0),
    // `headers` would keep only the first of two tokens.
    header: (name) => request.headersDistinct[name] ?? [],
    certificate: () => (socket instanceof TLSSocket && socket.authorized ? socket.getPeerCertificate() : undefined),
  });
}
