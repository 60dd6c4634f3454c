import type { Listener } from 'hookbus/internal/serving';
import { serveGrpc, withFieldLimit } from 'hookbus/internal/serving/grpc';
import { AgentServiceClient, AgentServiceService } from 'hookbus/proto/agent';
import { MAX_REQUEST_BYTES } from '../methods/requests.js';
import type { Service } from '../service.js';
import { handlers } from './handlers.js';

export function serveAgentGrpc({ api, calls, access, isReady }: Service, port: number): Promise<Listener> {
  return serveGrpc(access, {
    port,
    serviceName: AgentServiceClient.serviceName,
    protoFile: 'hookbus/v1/agent.proto',
    definition: withFieldLimit(AgentServiceService),
    handlers: handlers(api, calls),
    maxRequestBytes: MAX_REQUEST_BYTES,
    isReady,
  });
}
