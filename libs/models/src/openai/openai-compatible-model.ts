import { SetupError } from 'hookbus';
import { checkSetup } from 'hookbus/internal/setup';
import { estimateTokens } from 'hookbus/internal/values';
import type { ClientOptions, OpenAI } from 'openai';
import { z } from 'zod';
import { overflowed, toModelError } from '../diagnosis.js';
import type { GenerateOptions, Model, ModelRequest, ModelResponse } from '../model.js';
import { judgedSchema, passedOnSchema, type RemoteModelOptions, remoteOptionsSchema } from '../options.js';
import { watchStream } from '../watch-stream.js';
import { dialectOf } from './dialect.js';
import { diagnoseOpenAIError, NO_STREAM } from './errors.js';
import { readChatReply } from './reply.js';
import { toChatInput } from './request.js';

export interface OpenAICompatibleModelOptions extends RemoteModelOptions {
  /** By default `OPENAI_BASE_URL`, or else OpenAI's own. */
  readonly baseURL?: string;
  /** By default `OPENAI_API_KEY`, if the server is OpenAI's or that of `OPENAI_BASE_URL`. A server of your own needs none. */
  readonly apiKey?: string;
  /** For the `openai` client: `defaultHeaders`, `fetch` and so on. */
  readonly clientConfig?: Omit<ClientOptions, 'baseURL' | 'apiKey' | 'maxRetries'>;
  /** More fields of each request, such as `top_p`, `seed` or a server's own. */
  readonly params?: Readonly<Record<string, unknown>>;
}

const OPENAI_URL = 'https://api.openai.com/v1';

const urlSchema = z.url({ protocol: /^https?$/, error: 'expected a URL such as http://127.0.0.1:11434/v1' });

const optionsSchema = remoteOptionsSchema.extend({
  baseURL: urlSchema.optional(),
  apiKey: z.string().optional(),
  clientConfig: passedOnSchema,
  params: z
    .looseObject({
      messages: judgedSchema,
      tools: judgedSchema,
      n: z.literal(1, 'an agent takes one reply').optional(),
    })
    .optional(),
});

/** A model behind the chat completions API: Ollama, llama.cpp, vLLM or OpenAI itself. */
export class OpenAICompatibleModel implements Model {
  readonly provider = 'openai';
  readonly modelId: string;
  readonly contextWindow: number | undefined;
  readonly #options: OpenAICompatibleModelOptions;
  readonly #baseURL: URL;
  readonly #apiKey: string | undefined;
  #client: Promise<OpenAI> | undefined;

  constructor(options: OpenAICompatibleModelOptions) {
    checkSetup<unknown>("OpenAICompatibleModel's configuration", optionsSchema, options);
    const baseURL = options.baseURL ?? process.env.OPENAI_BASE_URL?.trim();
    this.#apiKey = options.apiKey ?? keyInEnvironmentFor(baseURL);
    if (baseURL) checkSetup('OPENAI_BASE_URL', urlSchema, baseURL);
    else if (!this.#apiKey) {
      throw new SetupError(
        `Model ${options.modelId} has no server and no key. ` +
          'Set OPENAI_BASE_URL (for Ollama, http://127.0.0.1:11434/v1), or OPENAI_API_KEY to use OpenAI.',
      );
    }
    this.#baseURL = new URL(baseURL || OPENAI_URL);
    if (this.#baseURL.username || this.#baseURL.password) {
      // `fetch` would refuse it, in a message that quotes the password.
      throw new SetupError(`The base URL of model ${options.modelId} holds credentials. Pass them as apiKey instead.`);
    }
    this.modelId = options.modelId;
    this.contextWindow = options.contextWindow;
    this.#options = options;
  }

  async generate(request: ModelRequest, { signal, ...listeners }: GenerateOptions): Promise<ModelResponse> {
    const { modelId, contextWindow, maxTokens, temperature, params, idleTimeoutMs } = this.#options;
    const subject = `Model ${this.modelId} at ${this.#baseURL.origin}`;
    // Ollama drops what doesn't fit without a word, and so the model would not get what the hooks have judged.
    if (contextWindow !== undefined && estimateTokens(request) > contextWindow) {
      const said = `about ${estimateTokens(request)} tokens, for a contextWindow of ${contextWindow}`;
      throw toModelError(subject, overflowed(said));
    }
    const mustNotReason = request.toolSpecs.length > 0 && dialectOf(modelId).toolsExcludeReasoning;
    // OpenAI's newer models refuse the old name, and not every other server knows the new one.
    const limit = this.#baseURL.href.startsWith(OPENAI_URL) ? 'max_completion_tokens' : 'max_tokens';
    const body = {
      [limit]: maxTokens,
      temperature,
      stream_options: { include_usage: true },
      ...(mustNotReason && { reasoning_effort: 'none' as const }),
      ...params,
      ...toChatInput(modelId, request),
      model: modelId,
      stream: true as const,
    };
    const client = await this.#connect();
    const watch = { subject, signal, idleTimeoutMs, diagnose: diagnoseOpenAIError };
    const open = async (call: AbortSignal) =>
      chunksOf(await client.chat.completions.create(body, { signal: call }).withResponse(), subject);
    return readChatReply(watchStream(open, watch), { subject, modelId }, listeners);
  }

  #connect(): Promise<OpenAI> {
    this.#client ??= import('./client.js').then(
      ({ ChatClient }) =>
        new ChatClient({
          // By default the client logs a chunk that it can't parse, conversation and all.
          logLevel: 'off',
          ...this.#options.clientConfig,
          baseURL: this.#baseURL.href,
          // The client insists on a key. Servers that need none ignore it.
          apiKey: this.#apiKey || 'none',
          maxRetries: 0,
        }),
    );
    return this.#client;
  }
}

/** The client reads a web page as an empty stream. Its type alone proves nothing, as some servers mislabel their streams. */
async function* chunksOf<Chunk>(
  { data, response }: { data: AsyncIterable<Chunk>; response: Response },
  subject: string,
) {
  let isStream = !/json|html/i.test(response.headers.get('content-type') ?? '');
  for await (const chunk of data) {
    isStream = true;
    yield chunk;
  }
  if (!isStream) throw toModelError(subject, NO_STREAM);
}

/** The environment's key is meant for OpenAI or for the environment's server, and is sent to no other. */
function keyInEnvironmentFor(baseURL: string | undefined): string | undefined {
  const owners = [OPENAI_URL, process.env.OPENAI_BASE_URL?.trim() ?? ''].map((url) => URL.parse(url)?.origin);
  const isOwner = !baseURL || owners.includes(URL.parse(baseURL)?.origin);
  return isOwner ? process.env.OPENAI_API_KEY?.trim() : undefined;
}
