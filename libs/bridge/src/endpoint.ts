import http, { type IncomingMessage, validateHeaderValue } from 'node:http';
import https from 'node:https';
import { SetupError } from 'hookbus';
import { MAX_EVENT_BYTES } from 'hookbus/internal/values';
import { currentTrace } from 'hookbus/telemetry';

/** An event at its limit, with room for base64. */
const MAX_REPLY_BYTES = MAX_EVENT_BYTES * 1.5;
const NO_CONTENT = 204;

/** The one URL that a bridge calls. Errors quote neither its query nor a reply, as agents' callers may see them. */
export class Endpoint {
  readonly #url: URL;
  readonly #client: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #headers: Record<string, string> = { 'content-type': 'application/json', accept: 'application/json' };

  constructor(url: string, authorization: string | undefined) {
    this.#url = readUrl(url);
    this.#client = this.#url.protocol === 'https:' ? https : http;
    // Its own, because Node's shared agent can be told to heed the proxy variables. It follows no redirects either.
    this.#agent = new this.#client.Agent({ keepAlive: true });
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

  #send(body: Buffer, signal: AbortSignal): Promise<IncomingMessage> {
    const headers = { ...currentTrace(), ...this.#headers };
    return new Promise((resolve, reject) => {
      let answered = false;
      const request = this.#client.request(this.#url, { method: 'POST', agent: this.#agent, headers, signal });
      request.on('response', (response) => {
        answered = true;
        resolve(response);
      });
      request.on('error', (cause: NodeJS.ErrnoException) => {
        if (answered) return;
        // A server may close an idle connection just as it is used again.
        if (request.reusedSocket && cause.code === 'ECONNRESET') resolve(this.#send(body, signal));
        else
          reject(
            new Error(`the endpoint at ${this.#url.host} can't be reached (${cause.code ?? cause.name})`, { cause }),
          );
      });
      request.end(body);
    });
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
