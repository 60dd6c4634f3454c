import http, { type IncomingMessage, validateHeaderValue } from 'node:http';
import https from 'node:https';
import { SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import { MAX_EVENT_BYTES } from 'hookbus/internal/values';
import { currentTrace } from 'hookbus/telemetry';

/** An event at its limit, with room for base64. */
const MAX_REPLY_BYTES = MAX_EVENT_BYTES * 1.5;
const CLOSED_BY_PEER = new Set(['ECONNRESET', 'EPIPE']);
const NO_CONTENT = 204;

/**
 * The one URL that a bridge calls. Errors quote neither its query nor a reply, as agents' callers may see them.
 * It uses Node's own client, because undici and `fetch` hang up on a "100 Continue" that they did not ask for.
 */
export class Endpoint {
  readonly #url: URL;
  readonly #client: typeof http | typeof https;
  /** Its own, because the shared agent can be told to heed the proxy variables. */
  readonly #keptAlive: http.Agent;
  readonly #singleUse: http.Agent;
  readonly #headers: Record<string, string> = { 'content-type': 'application/json', accept: 'application/json' };

  constructor(url: string, authorization: string | undefined) {
    this.#url = readUrl(url);
    this.#client = this.#url.protocol === 'https:' ? https : http;
    this.#keptAlive = new this.#client.Agent({ keepAlive: true });
    this.#singleUse = new this.#client.Agent();
    if (authorization !== undefined) this.#headers.authorization = readAuthorization(authorization);
  }

  /** Resolves with the reply's text, or with nothing for a 204. */
  async post(json: string, signal: AbortSignal): Promise<string | undefined> {
    const response = await this.#send(Buffer.from(json), signal);
    const { statusCode = 0 } = response;
    if (statusCode < 200 || statusCode > 299) {
      response.destroy();
      const redirect = statusCode >= 300 && statusCode < 400 ? ', and redirects are not followed' : '';
      throw new Error(`the endpoint answered with status ${statusCode}${redirect}`);
    }
    const text = await readBody(response);
    return statusCode === NO_CONTENT ? undefined : text;
  }

  async #send(body: Buffer, signal: AbortSignal, agent = this.#keptAlive): Promise<IncomingMessage> {
    const headers = { ...currentTrace(), ...this.#headers };
    try {
      return await new Promise((resolve, reject) => {
        this.#client
          .request(this.#url, { method: 'POST', agent, headers, signal }, resolve)
          .on('error', reject)
          .end(body);
      });
    } catch (cause) {
      const { code, name } = toErrorInfo(cause);
      const reason = code ?? name;
      // A server may close an idle connection just as it is used again. The next try takes a new one.
      if (CLOSED_BY_PEER.has(reason) && agent === this.#keptAlive) return this.#send(body, signal, this.#singleUse);
      throw new Error(`the endpoint at ${this.#url.host} can't be reached (${reason})`, { cause });
    }
  }
}

async function readBody(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of response as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > MAX_REPLY_BYTES) break;
      chunks.push(chunk);
    }
  } catch (cause) {
    throw new Error("the endpoint's reply was cut short", { cause });
  }
  if (size > MAX_REPLY_BYTES) throw new Error(`the endpoint's reply is more than ${MAX_REPLY_BYTES / 2 ** 20} MiB`);
  // Unlike toString(), this drops a byte-order mark.
  return new TextDecoder().decode(Buffer.concat(chunks));
}

function readUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new SetupError('The endpoint is not an HTTP URL. Give one such as http://127.0.0.1:8080/hook.');
  }
  if (url.username || url.password) {
    throw new SetupError(
      'The URL holds a login, which other users can read. Set HOOKBUS_BRIDGE_AUTHORIZATION instead.',
    );
  }
  return url;
}

function readAuthorization(value: string): string {
  try {
    validateHeaderValue('authorization', value.trim());
    return value.trim();
  } catch {
    throw new SetupError("HOOKBUS_BRIDGE_AUTHORIZATION can't be sent as a header. Give one line of ASCII text.");
  }
}
