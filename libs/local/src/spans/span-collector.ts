import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { type CollectedSpan, type ExportRequest, spansOf } from './otlp-json.js';

export interface SpanCollector {
  /** The base URL, as `OTEL_EXPORTER_OTLP_ENDPOINT` takes it. */
  readonly url: string;
  /** The variables that send a child process's spans here, promptly. */
  readonly env: Readonly<Record<string, string>>;
  /** Grows as spans arrive. */
  readonly spans: CollectedSpan[];
  readonly stop: () => Promise<void>;
}

/** Receives spans on loopback, as OTLP/HTTP with JSON bodies. */
export async function startSpanCollector(): Promise<SpanCollector> {
  const spans: CollectedSpan[] = [];

  async function receive(request: IncomingMessage): Promise<[status: number, message?: string]> {
    if (request.method !== 'POST' || request.url !== '/v1/traces') return [404, 'POST spans to /v1/traces.'];
    try {
      spans.push(...spansOf((await json(request)) as ExportRequest));
      return [200];
    } catch {
      return [400, 'The body is not OTLP JSON. Export with the protocol http/json, uncompressed.'];
    }
  }

  const server = createServer((request, response) => {
    void receive(request).then(([status, message]) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ message })),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url,
    // The variables for traces alone, because they beat any general ones that the child inherits.
    env: {
      OTEL_TRACES_EXPORTER: 'otlp',
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/v1/traces`,
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/json',
      OTEL_EXPORTER_OTLP_TRACES_COMPRESSION: 'none',
      OTEL_BSP_SCHEDULE_DELAY: '50',
    },
    spans,
    stop: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
