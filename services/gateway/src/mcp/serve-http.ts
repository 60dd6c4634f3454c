import type { IncomingMessage, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { isInitializeRequest, type WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import { MAX_MESSAGE_BYTES } from 'hookbus/internal/mcp';
import { type Access, Refusal, shutDown } from 'hookbus/internal/serving';
import { identify, receiveJsonText, serveHttp } from 'hookbus/internal/serving/http';
import { isPlainObject } from 'hookbus/internal/values';
import type { Gateway } from './gateway.js';
import { HttpSessions } from './http-sessions.js';
import { checkServer } from './upstream.js';

const PATH = '/mcp';
const SESSION_HEADER = 'mcp-session-id';

export interface HttpOptions {
  readonly port: number;
  readonly allowOrigins: readonly string[];
  readonly maxSessions: number;
  readonly idleMs: number;
  readonly drainMs: number;
}

/** Serves any number of clients over Streamable HTTP. Rejects with a `SetupError` if the server doesn't start. */
export async function serveOverHttp(gateway: Gateway, access: Access, options: HttpOptions) {
  const { port, allowOrigins, maxSessions, idleMs, drainMs } = options;
  await checkServer(gateway.server);
  const sessions = new HttpSessions(gateway, maxSessions, idleMs);

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const identity = identify(access, 'MCP', request);
    if (request.url?.split('?')[0] !== PATH) throw new Refusal('unknown_path', `The gateway's endpoint is ${PATH}.`);
    const body = request.method === 'POST' ? await receiveMessage(request, response) : undefined;
    // Answers and cancellations still come in, as the requests that are under way may wait for them.
    const isNewWork = [body].flat().some((message) => isPlainObject(message) && 'method' in message && 'id' in message);
    if (sessions.draining && isNewWork) throw new Refusal('draining', 'The gateway is shutting down. Try again.');

    const respond = (transport: WebStandardStreamableHTTPServerTransport) => relay(transport, request, body, response);
    const id = request.headers[SESSION_HEADER];
    if (id) return sessions.use(String(id), identity, respond);
    if ([body].flat().some(isInitializeRequest)) sessions.makeRoom(identity);
    return respond(sessions.newTransport(identity));
  }

  const isDraining = () => sessions.draining;
  const listener = await serveHttp(access, { port, allowOrigins, exposedHeaders: [SESSION_HEADER], isDraining, route });
  return {
    url: `${access.tls ? 'https' : 'http'}://${listener.address}${PATH}`,
    isDraining,
    close: () => shutDown(sessions, [listener], drainMs),
  };
}

async function receiveMessage(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const text = await receiveJsonText(request, response, MAX_MESSAGE_BYTES);
  try {
    return JSON.parse(text);
  } catch {
    throw new Refusal('invalid_input', "The request's body is not JSON. Send one JSON-RPC message.");
  }
}

/** The SDK's transport takes and gives the web's `Request` and `Response`. */
async function relay(
  transport: WebStandardStreamableHTTPServerTransport,
  { method, headers }: IncomingMessage,
  parsedBody: unknown,
  response: ServerResponse,
): Promise<void> {
  const request = new Request(`http://localhost${PATH}`, { method, headers: headers as Record<string, string> });
  const { status, headers: sent, body } = await transport.handleRequest(request, { parsedBody });
  response.writeHead(status, Object.fromEntries(sent)).flushHeaders();
  // A client that hangs up has not cancelled its request.
  await pipeline(body ? Readable.fromWeb(body) : [], response).catch(() => {});
}
