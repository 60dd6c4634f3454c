import type { Listener } from 'hookbus/internal/serving';
import { serveHttp } from 'hookbus/internal/serving/http';
import type { Service } from '../service.js';
import { route } from './routes.js';

export function serveAgentHttp(service: Service, port: number, allowOrigins: readonly string[]): Promise<Listener> {
  return serveHttp(service.access, {
    port,
    allowOrigins,
    isDraining: () => service.calls.draining,
    route: (request, response) => route(service, request, response),
  });
}
