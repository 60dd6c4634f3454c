import type { Server } from '@grpc/grpc-js';
import { HealthImplementation } from 'grpc-health-check';

/** Returns the function that sets the status. Watchers hear only of changes. */
export function addHealth(server: Server, serviceName: string): (serving: boolean) => void {
  const health = new HealthImplementation();
  health.addToServer(server);
  let current: boolean | undefined;
  return (serving) => {
    if (serving === current) return;
    current = serving;
    // The empty name stands for the whole server.
    for (const name of ['', serviceName]) health.setStatus(name, serving ? 'SERVING' : 'NOT_SERVING');
  };
}
