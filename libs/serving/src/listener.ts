import { isIPv6 } from 'node:net';
import { SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';

/** An open port. */
export interface Listener {
  /** As host:port. */
  readonly address: string;
  /** Tells those who watch the port's health of a change now. */
  updateHealth?(): void;
  /** Stops listening, and resolves when the last connection has ended. */
  close(): Promise<unknown>;
  /** Stops listening, and breaks off every connection. */
  destroy(): void;
}

export function toAddress(host: string, port: number): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

export function cantListen(host: string, port: number, cause: unknown): SetupError {
  return new SetupError(`Can't listen on ${toAddress(host, port)}: ${explain(toErrorInfo(cause).message)}`, { cause });
}

/** gRPC keeps only the text of the socket's error. */
function explain(message: string): string {
  if (message.includes('EADDRINUSE')) return 'the port is in use. Choose another port, or 0 for a free one.';
  if (message.includes('EACCES')) return 'this user may not open that port. Choose one above 1023.';
  if (message.includes('EADDRNOTAVAIL')) return 'this machine has no such address. Check the host.';
  return `${message}. Check the host and the port.`;
}
