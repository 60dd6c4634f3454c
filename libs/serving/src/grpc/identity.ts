import { type Metadata, ServerInterceptingCall, type ServerInterceptor } from '@grpc/grpc-js';
import { toFailure } from '../calls/failures.js';
import type { Authenticate } from '../security/authenticate.js';
import { toStatus } from './status.js';

const OPEN_TO_PROBES = '/grpc.health.v1.Health/';
/** Carries the identity on to the handler. Whatever a caller sent under this key is removed. */
const PROVEN = 'hookbus-identity-bin';

/** Missing when the service authenticates nobody. */
export function identityOf(metadata: Metadata): string | undefined {
  return metadata.get(PROVEN)[0]?.toString();
}

export function methodOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** An interceptor, so that a stranger is turned away before its request is read. */
export function authenticating(authenticate: Authenticate): ServerInterceptor {
  return ({ path }, call) => {
    const onReceiveMetadata = (metadata: Metadata, admit: (metadata: Metadata) => void) => {
      metadata.remove(PROVEN);
      if (path.startsWith(OPEN_TO_PROBES)) return admit(metadata);
      try {
        const identity = authenticate({
          method: methodOf(path),
          peer: call.getPeer(),
          header: (name) => metadata.get(name),
          // gRPC shows a certificate only if the authority vouches for it.
          certificate: () => call.getAuthContext().sslPeerCertificate,
        });
        if (identity !== undefined) metadata.set(PROVEN, Buffer.from(identity));
      } catch (error) {
        return call.sendStatus(toStatus(toFailure(error)));
      }
      admit(metadata);
    };
    return new ServerInterceptingCall(call, { start: (next) => next({ onReceiveMetadata }) });
  };
}
