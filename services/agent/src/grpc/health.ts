import type { Server } from '@grpc/grpc-js';
import { HealthImplementation } from 'grpc-health-check';
import { AgentServiceClient } from 'hookbus/proto/agent';

/** The empty name stands for the whole server. */
const NAMES = ['', AgentServiceClient.serviceName];

/** Returns the function that sets the status. Watchers hear only of changes. */
export function addHealth(server: Server): (serving: boolean) => void {
  const health = new HealthImplementation();
  health.addToServer(server);
  let current: boolean | undefined;
  return (serving) => {
    if (serving === current) return;
    current = serving;
    for (const name of NAMES) health.setStatus(name, serving ? 'SERVING' : 'NOT_SERVING');
  };
}
