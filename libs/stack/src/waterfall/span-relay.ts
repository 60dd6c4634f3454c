import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { messageOf } from 'hookbus/internal/lifecycle';

const FORWARD_TIMEOUT_MS = 3000;
const CONNECTION_HEADERS = new Set(['host', 'connection', 'content-length', 'transfer-encoding']);

export interface Relay {
  readonly url: string;
  /** Why the user's collector missed some spans, if it did. */
  failure(): string | undefined;
  stop(): Promise<void>;
}

/** Where the standard variables say that traces are to go. */
export function usersEndpoint(env: NodeJS.ProcessEnv): URL | undefined {
  const base = env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim().replace(/\/$/, '');
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?.trim() || (base && `${base}/v1/traces`);
  if (!endpoint) return undefined;
  const url = URL.parse(endpoint);
  const protocol = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL;
  if (url?.protocol.startsWith('http') && !url.username && protocol !== 'grpc') return url;
  throw new Error(
    'Beside a waterfall, traces go only over OTLP/HTTP. Set OTEL_EXPORTER_OTLP_ENDPOINT to a URL like http://localhost:4318, ' +
      'and leave OTEL_EXPORTER_OTLP_PROTOCOL unset.',
  );
}

/** The SDK takes one OTLP endpoint, and a waterfall beside the user's collector needs two. This passes each export on to both. */
export async function startRelay(own: string, users: URL): Promise<Relay> {
  const forwards = new Set<Promise<unknown>>();
  let failure: string | undefined;

  async function forward(init: RequestInit): Promise<void> {
    try {
      const response = await fetch(users, { ...init, signal: AbortSignal.timeout(FORWARD_TIMEOUT_MS) });
      await response.body?.cancel();
      if (!response.ok) failure = `HTTP ${response.status}`;
    } catch (error) {
      const { cause } = error as { cause?: NodeJS.ErrnoException };
      failure = cause?.code ?? messageOf(cause ?? error);
    }
  }

  async function relay(request: IncomingMessage): Promise<number> {
    // The exporter has already made headers of OTEL_EXPORTER_OTLP_HEADERS.
    const headers = Object.entries(request.headers)
      .filter(([name]) => !CONNECTION_HEADERS.has(name))
      .map(([name, value]) => [name, String(value)]);
    const init = { method: 'POST', headers, body: await text(request) };
    // Not awaited, so that a dead collector costs the waterfall nothing.
    const forwarding: Promise<unknown> = forward(init).then(() => forwards.delete(forwarding));
    forwards.add(forwarding);
    const response = await fetch(own, init);
    await response.body?.cancel();
    return response.status;
  }

  const server = createServer((request, response) => {
    void relay(request)
      .catch(() => 502)
      .then((status) => response.writeHead(status, { 'content-type': 'application/json' }).end('{}'));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1/traces`,
    failure: () => failure,
    async stop() {
      server.close().closeAllConnections();
      await Promise.all(forwards);
    },
  };
}
