import { constants, X509Certificate } from 'node:crypto';
import { createSecureContext, type SecureContextOptions, type TlsOptions } from 'node:tls';
import { SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import type { SecurityOptions } from './options.js';
import { readSecret } from './read-secret.js';

export interface TlsSettings {
  readonly context: SecureContextOptions;
  readonly handshake: Pick<TlsOptions, 'requestCert' | 'rejectUnauthorized'>;
}

export async function readTls(tls: NonNullable<SecurityOptions['tls']>): Promise<TlsSettings> {
  const cert = await readSecret('the TLS certificate', tls.cert);
  const key = await readSecret('the TLS key', tls.key);
  const ca = tls.clientCa === undefined ? undefined : await readSecret("the clients' authority", tls.clientCa);
  // Node takes an empty file for none, and would then trust every public authority.
  check(`${tls.cert} holds no certificate`, () => new X509Certificate(cert));
  if (ca !== undefined) check(`${tls.clientCa} holds no certificate`, () => new X509Certificate(ca));
  check(`${tls.key} is not the unencrypted key of ${tls.cert}`, () => createSecureContext({ cert, key: key || ' ' }));
  return {
    // Node checks a client's certificate in the first handshake only, so there must be no second.
    context: { cert, key, ca, secureOptions: constants.SSL_OP_NO_RENEGOTIATION },
    // Ending the handshake of a caller with no certificate would shut out health probes and callers with tokens.
    handshake: { requestCert: ca !== undefined, rejectUnauthorized: false },
  };
}

function check(fault: string, parse: () => unknown): void {
  try {
    parse();
  } catch (cause) {
    throw new SetupError(`${fault} (${toErrorInfo(cause).code}). Give the right PEM file.`, { cause });
  }
}
