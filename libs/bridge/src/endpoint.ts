import { validateHeaderValue } from 'node:http';
import { SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import { MAX_EVENT_BYTES } from 'hookbus/internal/values';
import { currentTrace } from 'hookbus/telemetry';
import { Agent, type Dispatcher, errors, request } from 'undici';

/** An event at its limit, with room for base64. */
const MAX_REPLY_BYTES = MAX_EVENT_BYTES * 1.5;
const CLOSED_BY_PEER = new Set(['ECONNRESET', 'EPIPE']);
/** The hook's time-out is the only one. */
const LIMITS = { maxResponseSize: MAX_REPLY_BYTES, headersTimeout: 0, bodyTimeout: 0 };
const NO_CONTENT = 204;

/** The one URL that a bridge calls. Errors quote neither its query nor a reply, as agents' callers may see them. */
export class Endpoint {
  readonly #url: URL;
  /** Its own, because the shared one can be told to heed the proxy variables. */
  readonly #dispatcher = new Agent(LIMITS);
  readonly #singleUse = new Agent({ ...LIMITS, pipelining: 0 });
  readonly #headers: Record<string, string> = { 'content-type': 'application/json', accept: 'application/json' };

  constructor(url: string, authorization: string | undefined) {
    this.#url = readUrl(url);
    if (authorization !== undefined) this.#headers.authorization = readAuthorization(authorization);
  }

  /** Resolves with the reply's text, or with nothing for a 204. */
  async post(json: string, signal: AbortSignal): Promise<string | undefined> {
    const { statusCode, body } = await this.#send(json, signal);
    if (statusCode < 200 || statusCode > 299) {
      discard(body);
      const redirect = statusCode >= 300 && statusCode < 400 ? ', and redirects are not followed' : '';
      throw new Error(`the endpoint answered with status ${statusCode}${redirect}`);
    }
    if (statusCode === NO_CONTENT) {
      discard(body);
      return undefined;
    }
    return body.text().catch((cause: unknown) => {
      const isTooLarge = cause instanceof errors.ResponseExceededMaxSizeError;
      const problem = isTooLarge ? `is more than ${MAX_REPLY_BYTES / 2 ** 20} MiB` : 'was cut short';
      throw new Error(`the endpoint's reply ${problem}`, { cause });
    });
  }

  async #send(body: string, signal: AbortSignal, dispatcher = this.#dispatcher): Promise<Dispatcher.ResponseData> {
    const headers = { ...currentTrace(), ...this.#headers };
    try {
      return await request(this.#url, { method: 'POST', dispatcher, headers, body, signal });
    } catch (cause) {
      const { code, name } = toErrorInfo(cause);
      const reason = cause instanceof errors.SocketError ? 'ECONNRESET' : (code ?? name);
      // A server may close an idle connection just as it is used again. The next try takes a new one.
      if (CLOSED_BY_PEER.has(reason) && dispatcher === this.#dispatcher)
        return this.#send(body, signal, this.#singleUse);
      throw new Error(`the endpoint at ${this.#url.host} can't be reached (${reason})`, { cause });
    }
  }
}

function discard(body: Dispatcher.ResponseData['body']): void {
  body.dump().catch(() => {});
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
