import { toErrorInfo } from 'hookbus/internal/events';
import { isOverflow } from 'hookbus/internal/values';
import { type Diagnosis, failed, overflowed, quote, refused, throttled } from '../diagnosis.js';

/** The fields of the client's `APIError`. Its class isn't loaded until the first call. */
interface ServerError {
  readonly status?: number;
  readonly error?: unknown;
  readonly code?: unknown;
  readonly type?: unknown;
}

/** llama.cpp and Ollama answer these with a 500, but the same request would fail again. */
const CANNOT_READ =
  /input is not supported|required for image input|failed to (load|process|decode) image|jinja|unsupported content|unknown format|surrogate/i;

/** Gemini and xAI answer these with a 400. */
const BAD_KEY = /API key not valid|incorrect API key/i;
const NO_CREDIT = /insufficient_quota|credit balance is too low/i;

export const NO_STREAM: Diagnosis = {
  code: 'rejected',
  detail: 'answered with something other than a stream. Check the base URL, which usually ends in /v1.',
};

export function diagnoseOpenAIError(error: unknown): Diagnosis {
  // The parser's own message quotes the reply.
  if (error instanceof SyntaxError) return failed('it sent a chunk that is not JSON');
  const { status: httpStatus, error: body, code, type } = (error ?? {}) as ServerError;
  if (httpStatus === undefined && body === undefined) {
    const next = 'Check that the server is running, and OPENAI_BASE_URL';
    return { code: 'transient', detail: `has no working connection (${quote(rootCauseOf(error))}). ${next}.` };
  }
  // An error inside the stream has no HTTP status, but llama.cpp and vLLM give one as its code.
  const status = httpStatus ?? (typeof code === 'number' ? code : undefined);
  const { message } = toErrorInfo(error);
  const labels = `${String(code)} ${String(type)}`;
  const said = quote(message);

  if (status === 401 || status === 403 || (status === 400 && BAD_KEY.test(message))) {
    return { code: 'credentials', detail: `denied access (${said}). Set OPENAI_API_KEY, or pass the apiKey option.` };
  }
  // This may come as a 429 or a 400, but neither waiting nor another request helps.
  if (status === 402 || NO_CREDIT.test(`${labels} ${message}`)) {
    return { code: 'rejected', detail: `has no credit left (${said}). Check the account's billing.` };
  }
  if (isOverflow(status, `${labels} ${message}`)) return overflowed(said);
  if (status === 429 || labels.includes('rate_limit')) return throttled(said);
  if (CANNOT_READ.test(message)) return refused(said);
  if (status === 404) {
    const next = "Check the model's name, and the base URL, which usually ends in /v1";
    return { code: 'rejected', detail: `was not found (${said}). ${next}.` };
  }
  const isTransient = status === undefined ? !labels.includes('invalid_request') : status === 408 || status >= 500;
  return isTransient ? failed(said) : refused(said);
}

/** The client says "Connection error" and `fetch` says "fetch failed". The reason lies below both. */
function rootCauseOf(error: unknown): string {
  if (error instanceof Error && error.cause) return rootCauseOf(error.cause);
  const { message, code, name } = toErrorInfo(error);
  return message || code || name;
}
