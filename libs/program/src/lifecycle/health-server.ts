import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Telemetry } from 'hookbus/telemetry/sdk';
import type { Logger } from 'pino';
import { stopSignal } from './lifecycle.js';

export const DEFAULT_HEALTH_HOST = '127.0.0.1';

export interface HealthFlags {
  readonly healthPort?: number;
  readonly healthHost: string;
}

export interface Health {
  /** Ends start-up. From here until SIGTERM or SIGINT, the process is ready whenever it is serving. */
  started(isServing: () => boolean, whyNot?: () => Readiness | undefined): void;
}

type Readiness = 'starting' | 'ready' | 'standing by' | 'Python is not running' | 'NATS is not reachable' | 'draining';

/**
 * Listens until the process exits, if the flags name a port. Call it before connecting to NATS, with the result of
 * `startTelemetry({ prometheus: healthPort !== undefined })`.
 */
export async function startHealthServer(
  { healthPort: port, healthHost }: HealthFlags,
  { telemetry, logger }: { readonly telemetry: Telemetry; readonly logger: Logger },
): Promise<Health> {
  if (port === undefined) return { started() {} };

  let readiness = (): Readiness => 'starting';
  const { createServer } = await import('node:http');
  const server = createServer((request, response) => {
    const path = request.url?.split('?')[0];
    if (path === '/livez') answer(response, 200, 'alive');
    else if (path === '/readyz') answer(response, readiness() === 'ready' ? 200 : 503, readiness());
    else if (path !== '/metrics') answer(response, 404, 'This port serves /livez, /readyz and /metrics.');
    else if (telemetry.scrape) telemetry.scrape(request, response);
    else answer(response, 404, 'Metrics are off. Unset OTEL_SDK_DISABLED.');
  });

  // An empty host would mean every interface.
  const host = healthHost || DEFAULT_HEALTH_HOST;
  await once(server.listen(port, host).unref(), 'listening').catch((cause: NodeJS.ErrnoException) => {
    const problem = cause.code === 'EADDRINUSE' ? 'it is in use' : cause.message;
    const advice = 'Give another --health-port or --health-host.';
    throw new Error(`Can't serve health checks on ${host}:${port}: ${problem}. ${advice}`, { cause });
  });
  const bound = server.address() as AddressInfo;
  const url = `http://${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`;
  logger.info({ url }, 'health port open');

  return {
    started(isServing, whyNot) {
      readiness = () => (isServing() ? 'ready' : (whyNot?.() ?? 'NATS is not reachable'));
      void stopSignal().then(() => {
        readiness = () => 'draining';
      });
    },
  };
}

function answer(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${text}\n`);
}
