import { promisify } from 'node:util';
import { Server, ServerCredentials, type ServiceDefinition, type UntypedServiceImplementation } from '@grpc/grpc-js';
import { cantListen, type Listener, toAddress } from '../listener.js';
import type { Access } from '../security/access.js';
import type { TlsSettings } from '../security/tls.js';
import { addHealth } from './health.js';
import { authenticating } from './identity.js';
import { addReflection } from './reflection.js';

/** Finds callers that vanished without hanging up. */
const KEEPALIVE_MS = 60_000;
const HEALTH_POLL_MS = 100;

export interface GrpcOptions {
  readonly port: number;
  /** In full, such as `hookbus.v1.AgentService`. */
  readonly serviceName: string;
  /** The file that declares it, from the `proto` folder. */
  readonly protoFile: string;
  readonly definition: ServiceDefinition;
  readonly handlers: UntypedServiceImplementation;
  readonly maxRequestBytes: number;
  readonly isReady: () => boolean;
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

/** Serves one service, with health checks and reflection. Only the health checks are open to strangers. */
export async function serveGrpc({ authenticate, host, tls }: Access, options: GrpcOptions): Promise<Listener> {
  const { port, isReady } = options;
  const server = new Server({
    'grpc.max_receive_message_length': options.maxRequestBytes,
    'grpc.keepalive_time_ms': KEEPALIVE_MS,
    interceptors: [authenticating(authenticate)],
  });
  server.addService(options.definition, options.handlers);
  addReflection(server, options.protoFile);
  const setServing = addHealth(server, options.serviceName);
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
