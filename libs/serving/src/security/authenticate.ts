import type { PeerCertificate } from 'node:tls';
import type { Logger } from 'hookbus/bus';
import { Refusal } from '../calls/failures.js';
import { identitySchema, type SecurityOptions } from './options.js';
import { readTokens } from './tokens.js';

/** What a call shows of its caller, before its request is read. */
interface Proofs {
  readonly method: string;
  readonly peer: string;
  /** Every value that was sent for a header. The name is in lower case. */
  header(name: string): readonly unknown[];
  /** The client's certificate, only if the authority vouches for it. */
  certificate(): PeerCertificate | undefined;
}

/** Gives the caller's identity, or nothing if the service authenticates nobody. Throws for a stranger. */
export type Authenticate = (proofs: Proofs) => string | undefined;

export async function authentication(
  service: string,
  options: SecurityOptions,
  logger: Logger | undefined,
): Promise<Authenticate> {
  const { tls, tokensFile, identityHeader } = options;
  const tokenOwner = tokensFile === undefined ? undefined : await readTokens(tokensFile);
  const accepted = [
    tokenOwner && 'a valid bearer token',
    tls?.clientCa && 'a trusted client certificate with one common name',
    identityHeader && `one ${identityHeader} header from the proxy`,
  ].filter(Boolean);
  if (accepted.length === 0) return () => undefined;

  function identify(proofs: Proofs): unknown {
    if (identityHeader) return soleValue(proofs.header(identityHeader.toLowerCase()));
    const authorization = proofs.header('authorization');
    if (tokenOwner && authorization.length > 0) {
      return tokenOwner(/^Bearer +(\S+)$/i.exec(soleValue(authorization) ?? '')?.[1] ?? '');
    }
    return tls?.clientCa && proofs.certificate()?.subject?.CN;
  }

  return (proofs) => {
    const identity = identitySchema.safeParse(identify(proofs));
    if (identity.success) return identity.data;
    logger?.warn({ method: proofs.method, peer: proofs.peer }, 'A caller is not known');
    throw new Refusal('unauthenticated', `The caller is not known. This ${service} needs ${accepted.join(' or ')}.`);
  };
}

/**
 * Node and proxies join repeated headers with ", ". One of the two may be the caller's own, so neither is believed.
 * Nor is a value that is not ASCII, since a header doesn't say how it is encoded.
 */
function soleValue(values: readonly unknown[]): string | undefined {
  const joined = values.join(', ');
  return /, |[^ -~]/.test(joined) ? undefined : joined;
}
