import { isIPv6 } from 'node:net';
import { promisify } from 'node:util';
import { type Server, type ServerCredentials } from '@grpc/grpc-js';
import { SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';

/** Resolves with the address, as host:port. */
export async function listen(
  server: Server,
  host: string,
  port: number,
  credentials: ServerCredentials,
): Promise<string> {
  const name = isIPv6(host) ? `[${host}]` : host;
  const bind = promisify(server.bindAsync.bind(server));
  try {
    return `${name}:${await bind(`${name}:${port}`, credentials)}`;
  } catch (cause) {
    server.forceShutdown();
    throw new SetupError(`Can't listen on ${name}:${port}: ${explain(toErrorInfo(cause).message)}`, { cause });
  }
}

/** gRPC keeps only the text of the socket's error. */
function explain(message: string): string {
  if (message.includes('EADDRINUSE')) return 'the port is in use. Choose another port, or 0 for a free one.';
  if (message.includes('EACCES')) return 'this user may not open that port. Choose one above 1023.';
  if (message.includes('EADDRNOTAVAIL')) return 'this machine has no such address. Check the host.';
  return `${message}. Check the host and the port.`;
}
