import {
  type Metadata,
  ServerInterceptingCall,
  type ServerInterceptingCallInterface,
  type ServerInterceptor,
  status,
} from '@grpc/grpc-js';
import type { Logger } from 'hookbus/bus';
import { Refusal, toStatus } from '../calls/status.js';
import { identitySchema, type SecurityOptions } from './options.js';
import { readTokens } from './tokens.js';

const OPEN_TO_PROBES = '/grpc.health.v1.Health/';
/** Carries the identity on to the handler. Whatever a caller sent under this key is removed. */
const PROVEN = 'hookbus-identity-bin';

/** Missing when the service authenticates nobody. */
export function identityOf(metadata: Metadata): string | undefined {
  return metadata.get(PROVEN)[0]?.toString();
}

/** An interceptor, so that a stranger is turned away before its request is read. */
export async function authentication(options: SecurityOptions, logger: Logger | undefined): Promise<ServerInterceptor> {
  const { tls, tokensFile, identityHeader } = options;
  const tokenOwner = tokensFile === undefined ? undefined : await readTokens(tokensFile);
  const proofs = [
    tokenOwner && 'a valid bearer token',
    tls?.clientCa && 'a trusted client certificate with one common name',
    identityHeader && `one ${identityHeader} header from the proxy`,
  ].filter(Boolean);
  const message = `The caller is not known. This agent needs ${proofs.join(' or ')}.`;

  function identify(metadata: Metadata, call: ServerInterceptingCallInterface): unknown {
    if (identityHeader) return soleValue(metadata, identityHeader);
    if (tokenOwner && metadata.get('authorization').length > 0) {
      return tokenOwner(/^Bearer +(\S+)$/i.exec(soleValue(metadata, 'authorization') ?? '')?.[1] ?? '');
    }
    // gRPC shows a certificate only if the authority vouches for it.
    return tls?.clientCa && call.getAuthContext().sslPeerCertificate?.subject?.CN;
  }

  return ({ path }, call) => {
    const onReceiveMetadata = (metadata: Metadata, admit: (metadata: Metadata) => void) => {
      metadata.remove(PROVEN);
      if (proofs.length === 0 || path.startsWith(OPEN_TO_PROBES)) return admit(metadata);
      const identity = identitySchema.safeParse(identify(metadata, call));
      if (identity.success) {
        metadata.set(PROVEN, Buffer.from(identity.data));
        return admit(metadata);
      }
      logger?.warn({ method: path.split('/').at(-1), peer: call.getPeer() }, 'A caller is not known');
      call.sendStatus(toStatus(new Refusal(status.UNAUTHENTICATED, 'unauthenticated', message)));
    };
    return new ServerInterceptingCall(call, { start: (next) => next({ onReceiveMetadata }) });
  };
}

/** Node joins repeated headers with ", ". One of the two may be the caller's own, so neither is believed. */
function soleValue(metadata: Metadata, key: string): string | undefined {
  const joined = metadata.get(key).join(', ');
  return joined.includes(', ') ? undefined : joined;
}
