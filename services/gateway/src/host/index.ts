/** `hookbus/internal/gateway/host`: the engine as a gRPC service. */

import { SetupError } from 'hookbus';
import type { HostOptions } from 'hookbus/host';
import { commonOptions, DEFAULT_MAX_FOLLOW_UPS, registryOf } from 'hookbus/internal/engine';
import { type AccessOptions, Calls, checkSecurity, readAccess, shutDown } from 'hookbus/internal/serving';
import { grpcCall, serveGrpc, streamed, withFieldLimit } from 'hookbus/internal/serving/grpc';
import { checkSetup } from 'hookbus/internal/setup';
import { HostServiceClient, type HostServiceServer, HostServiceService, type StepsResponse } from 'hookbus/proto/host';
import { Bookmarks } from './bookmarks.js';
import { Senders } from './senders.js';
import { Steps } from './steps.js';

/** Room for an event of 32 MiB whose bytes are in base64. */
const MAX_REQUEST_BYTES = 48 * 2 ** 20;

type EngineOptions = Pick<
  HostOptions,
  'hooks' | 'bus' | 'maxAttempts' | 'maxFollowUps' | 'promptDuringPause' | 'pendingWriters'
>;

export interface HostServiceOptions extends AccessOptions {
  readonly port: number;
  /** The callers that may say whom they work for. */
  readonly trusted?: readonly string[];
  /** How long `close()` lets invocations finish before it aborts them. */
  readonly drainMs: number;
  /** Whether the hooks can be reached. */
  readonly isConnected?: () => boolean;
}

export interface HostServer {
  /** As host:port. */
  readonly address: string;
  readonly ready: boolean;
  close(): Promise<void>;
}

/** Refuses settings that would leave the port open, or that can't do what they say. */
export function checkHostSecurity(options: Pick<HostServiceOptions, 'trusted'> & AccessOptions): void {
  const { host = '127.0.0.1', trusted, tokensFile, tls, identityHeader } = options;
  checkSecurity(host, options);
  if (trusted && !(tokensFile ?? tls?.clientCa ?? identityHeader)) {
    throw new SetupError(
      '--trust names identities, but callers have none. Add --tokens-file, --tls-client-ca or --identity-header.',
    );
  }
}

/** Serves `hookbus.v1.HostService`. Resolves once it is listening. */
export async function serveHost(engineOptions: EngineOptions, options: HostServiceOptions): Promise<HostServer> {
  const { port, trusted, drainMs, isConnected = () => true } = options;
  checkSetup("The host service's configuration", commonOptions, engineOptions as unknown);
  checkHostSecurity(options);
  const access = await readAccess('host service', options);
  const { hooks, maxFollowUps = DEFAULT_MAX_FOLLOW_UPS } = engineOptions;
  const settings = { ...engineOptions, maxFollowUps, registry: registryOf(hooks) };
  const engine = { settings, bookmarks: new Bookmarks(), senders: new Senders(trusted) };
  const calls = new Calls(access);
  const isReady = () => isConnected() && !calls.draining;

  const handlers: HostServiceServer = {
    steps(call) {
      const reply = streamed(call, (response: StepsResponse) => response);
      // An ordinary iterator would destroy the call when the caller has sent its last request, with answers still to write.
      const requests = call.iterator({ destroyOnReturn: false });
      calls.handle(grpcCall(call, reply), (caller) => new Steps(engine, requests, caller).serve());
    },
  };
  const listener = await serveGrpc(access, {
    port,
    serviceName: HostServiceClient.serviceName,
    protoFile: 'hookbus/v1/host.proto',
    definition: withFieldLimit(HostServiceService),
    handlers,
    maxRequestBytes: MAX_REQUEST_BYTES,
    isReady,
  });

  return {
    address: listener.address,
    get ready() {
      return isReady();
    },
    close: () => shutDown(calls, [listener], drainMs).then(() => engine.bookmarks.clear()),
  };
}
