import { X509Certificate } from 'node:crypto';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { ServerCredentials } from '@grpc/grpc-js';
import { SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import type { SecurityOptions } from './options.js';
import { readSecret } from './read-secret.js';

/** `createSsl` would end the handshake of a caller with no certificate, and so shut out health probes. */
class TlsCredentials extends ServerCredentials {
  constructor(context: SecureContextOptions) {
    super({ requestCert: context.ca !== undefined, rejectUnauthorized: false }, context);
  }

  override _equals(other: ServerCredentials): boolean {
    return other === this;
  }
}

export async function readCredentials(tls: SecurityOptions['tls']): Promise<ServerCredentials> {
  if (!tls) return ServerCredentials.createInsecure();
  const cert = await readSecret('the TLS certificate', tls.cert);
  const key = await readSecret('the TLS key', tls.key);
  const ca = tls.clientCa === undefined ? undefined : await readSecret("the clients' authority", tls.clientCa);
  // Node takes an empty file for none, and would then trust every public authority.
  check(`${tls.cert} holds no certificate`, () => new X509Certificate(cert));
  if (ca !== undefined) check(`${tls.clientCa} holds no certificate`, () => new X509Certificate(ca));
  check(`${tls.key} is not the unencrypted key of ${tls.cert}`, () => createSecureContext({ cert, key: key || ' ' }));
  return new TlsCredentials({ cert, key, ca });
}

function check(fault: string, parse: () => unknown): void {
  try {
    parse();
  } catch (cause) {
    throw new SetupError(`${fault} (${toErrorInfo(cause).code}). Give the right PEM file.`, { cause });
  }
}
