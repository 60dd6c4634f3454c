import { promisify } from 'node:util';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { AgentServiceService } from 'hookbus/proto/agent';
import { cantListen, type Listener, type Service, toAddress } from '../listener.js';
import { MAX_REQUEST_BYTES } from '../methods/requests.js';
import type { TlsSettings } from '../security/tls.js';
import { handlers } from './handlers.js';
import { addHealth } from './health.js';
import { authenticating } from './identity.js';
import { addReflection } from './reflection.js';
import { withFieldLimit } from './request-limits.js';

const CHANNEL_OPTIONS = {
  'grpc.max_receive_message_length': MAX_REQUEST_BYTES,
  // Finds callers that vanished without hanging up.
  'grpc.keepalive_time_ms': 60_000,
};
const HEALTH_POLL_MS = 100;

export interface GrpcListener extends Listener {
  /** Tells health checks of a change now, without waiting for the next poll. */
  updateHealth(): void;
}

/** `createSsl` can't ask for a client's certificate without also demanding one. */
class TlsCredentials extends ServerCredentials {
  constructor({ handshake, context }: TlsSettings) {
    super(handshake, context);
  }

  override _equals(other: ServerCredentials): boolean {
    return other === this;
  }
}

export async function serveGrpc(service: Service, port: number): Promise<GrpcListener> {
  const { api, calls, authenticate, host, tls, isReady } = service;
  const server = new Server({ ...CHANNEL_OPTIONS, interceptors: [authenticating(authenticate)] });
  server.addService(withFieldLimit(AgentServiceService), handlers(api, calls));
  addReflection(server);
  const setServing = addHealth(server);
  const updateHealth = () => setServing(isReady());
  updateHealth();

  const credentials = tls ? new TlsCredentials(tls) : ServerCredentials.createInsecure();
  const bind = promisify(server.bindAsync.bind(server));
  const bound = await bind(toAddress(host, port), credentials).catch((cause: unknown) => {
    server.forceShutdown();
    throw cantListen(host, port, cause);
  });
  const healthTimer = setInterval(updateHealth, HEALTH_POLL_MS);

  return {
    address: toAddress(host, bound),
    updateHealth,
    close: () => new Promise((resolve) => server.tryShutdown(resolve)),
    destroy() {
      clearInterval(healthTimer);
      server.forceShutdown();
    },
  };
}
