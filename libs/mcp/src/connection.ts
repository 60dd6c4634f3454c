import { Client, ProtocolError, SdkError, SdkErrorCode, SdkHttpError } from '@modelcontextprotocol/client';
import { SetupError } from 'hookbus';
import { manifest } from 'hookbus/internal/manifest';
import { HttpLink } from './http-link.js';
import type { Link } from './link.js';
import { labelOf, type Settings } from './options.js';
import { StdioLink } from './stdio-link.js';

const PING_TIMEOUT_MS = 5000;
const MAX_LIST_PAGES = 1000;

/** One run of a server's process, or one session with a server over HTTP. */
export class Connection {
  /** It declares no capabilities, so a server can't reach a model or a user past the hooks. */
  readonly client = new Client({ name: 'hookbus', version: manifest.version }, { listMaxPages: MAX_LIST_PAGES });
  readonly #link: Link;
  #closing: Promise<void> | undefined;

  constructor(private readonly settings: Settings) {
    this.#link = 'url' in settings ? new HttpLink(settings) : new StdioLink(settings);
  }

  get hasEnded(): boolean {
    return this.#closing !== undefined || this.#link.whyEnded !== undefined;
  }

  open(): Promise<void> {
    return this.starting((options) => this.client.connect(this.#link, options));
  }

  /** Runs a step of the start. If that fails, it closes the connection and throws a `SetupError`. */
  async starting<T>(step: (options: { timeout: number; signal: AbortSignal }) => Promise<T>): Promise<T> {
    const timeout = this.settings.startTimeoutMs;
    try {
      // The signal bounds a step of several requests.
      return await step({ timeout, signal: AbortSignal.timeout(timeout) });
    } catch (cause) {
      const reason = this.reasonFor(cause, `startTimeoutMs (${timeout})`);
      await this.close();
      throw new SetupError(`${labelOf(this.settings)} did not start: ${reason}. ${this.#link.advice(cause)}`, {
        cause,
      });
    }
  }

  /** An error is an answer too, as not every server knows `ping`. */
  answersPing(): Promise<boolean> {
    return this.client.ping({ timeout: Math.min(PING_TIMEOUT_MS, this.settings.timeoutMs) }).then(
      () => true,
      (error: unknown) => error instanceof ProtocolError,
    );
  }

  /** Leaves out what the server sent, as an error's message passes no Redactor. */
  reasonFor(error: unknown, timeLimit: string): string {
    if (this.#link.whyEnded) return this.#link.whyEnded;
    if (error instanceof SdkHttpError) return `it answered with HTTP status ${error.status}`;
    const code = error instanceof SdkError ? error.code : undefined;
    if (code === SdkErrorCode.RequestTimeout) return `it gave no answer within ${timeLimit}`;
    const { name, message } = error as Error;
    const isGarbage = code === SdkErrorCode.InvalidResult || name === 'SyntaxError' || name === 'ZodError';
    return isGarbage ? 'its answer was not valid MCP' : message;
  }

  close(): Promise<void> {
    this.#closing ??= this.#link.close();
    return this.#closing;
  }
}
