import { fileURLToPath } from 'node:url';
import type { Server } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { protoPath as HEALTH_PROTO, HealthImplementation } from 'grpc-health-check';
import { AgentServiceClient } from 'hookbus/proto/agent';

const AGENT_PROTO = fileURLToPath(new URL('../../../proto/hookbus/v1/agent.proto', import.meta.url));
/** The empty name stands for the whole server. */
const HEALTH_NAMES = ['', AgentServiceClient.serviceName];

export function addReflection(server: Server): void {
  new ReflectionService(loadSync([AGENT_PROTO, HEALTH_PROTO], { keepCase: true })).addToServer(server);
}

/** Returns the function that sets the status. Watchers hear only of changes. */
export function addHealth(server: Server): (serving: boolean) => void {
  const health = new HealthImplementation();
  health.addToServer(server);
  let current: boolean | undefined;
  return (serving) => {
    if (serving === current) return;
    current = serving;
    for (const name of HEALTH_NAMES) health.setStatus(name, serving ? 'SERVING' : 'NOT_SERVING');
  };
}
