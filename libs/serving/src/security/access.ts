import type { Logger } from 'hookbus/bus';
import { type Authenticate, authentication } from './authenticate.js';
import { checkSecurity, type SecurityOptions } from './options.js';
import { readTls, type TlsSettings } from './tls.js';

/** Where a service listens, and whom it lets in. All of its ports share one. */
export interface Access {
  /** What messages call it, as in "This agent needs a valid bearer token". */
  readonly service: string;
  readonly host: string;
  readonly tls: TlsSettings | undefined;
  readonly authenticate: Authenticate;
  readonly logger: Logger | undefined;
}

export interface AccessOptions extends SecurityOptions {
  /** The default is `127.0.0.1`. Off loopback it needs TLS and authentication, or `behindProxy`. */
  readonly host?: string;
  readonly logger?: Logger;
}

/** Reads the certificates and tokens. A port can't be opened without what this gives, so none skips the check. */
export async function readAccess(service: string, options: AccessOptions): Promise<Access> {
  const { host = '127.0.0.1', logger } = options;
  checkSecurity(host, options);
  const tls = options.tls && (await readTls(options.tls));
  return { service, host, tls, authenticate: await authentication(service, options, logger), logger };
}
