import { isIPv6 } from 'node:net';
import { SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import type { Calls } from './calls/calls.js';
import type { Api } from './methods/api.js';
import type { Authenticate } from './security/authenticate.js';
import type { TlsSettings } from './security/tls.js';

/** All that gRPC and HTTP share. Each of them adds only its own encoding and its port. */
export interface Service {
  readonly api: Api;
  readonly calls: Calls;
  readonly authenticate: Authenticate;
  readonly host: string;
  readonly tls: TlsSettings | undefined;
  readonly isReady: () => boolean;
}

/** An open port. */
export interface Listener {
  /** As host:port. */
  readonly address: string;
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
