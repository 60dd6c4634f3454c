import {
  AfterModelCallEvent,
  AfterToolCallEvent,
  BeforeInvocationEvent,
  type HookRegistry,
  type Message,
  ModelTextEvent,
  readOptions,
  toolUsesOf,
} from 'hookbus';
import { z } from 'zod';
import { lazyScanner } from '../detection/lazy-scanner.js';
import { detectionOptions, hasSomethingToDetect } from '../detection/options.js';
import { inputPassage, passagesOf, removeUnreadable } from '../passages.js';
import { Provider, serviceOptionsSchema } from '../provider.js';
import type { Redaction } from './redaction.js';

/**
 * The stream has masked the model's text before any callback reads it, so the check of the whole reply can wait for those
 * of the same priority, which may write one, such as a fallback. Those that ask to come later still read it redacted.
 */
const AFTER_ITS_EQUALS = 1;

const optionsSchema = serviceOptionsSchema
  .extend({
    ...detectionOptions,
    /** `toolInputs` is off by default, as a tool can't send mail to "[EMAIL]". */
    on: z
      .array(z.enum(['input', 'toolResults', 'output', 'toolInputs']))
      .min(1)
      .readonly()
      .default(['input', 'toolResults', 'output']),
    priority: z.number().default(0),
  })
  .refine(hasSomethingToDetect, 'there is nothing to detect');

export type RedactorOptions = z.input<typeof optionsSchema>;

/** Replaces personal data and secrets before they enter the conversation. */
export class Redactor extends Provider {
  readonly priority: number;
  readonly #options: z.output<typeof optionsSchema>;
  #redaction: Promise<Redaction> | undefined;

  constructor(given: RedactorOptions = {}) {
    const options = readOptions('Redactor', optionsSchema, given);
    super('redactor', options);
    this.priority = options.priority;
    this.#options = options;
  }

  registerHooks(registry: HookRegistry): void {
    const { on } = this.#options;
    if (on.includes('input')) {
      registry.addCallback(BeforeInvocationEvent, (event) => this.#redactInput(event), {
        name: 'input',
        history: true,
      });
    }
    if (on.includes('toolResults')) {
      registry.addCallback(AfterToolCallEvent, (event) => this.#redactResult(event), { name: 'tool-results' });
    }
    if (on.includes('output')) {
      registry.addCallback(ModelTextEvent, (event) => this.#redactPiece(event), { name: 'stream', split: 'any' });
      // For what passes no stream: the other parts of a reply, and a reply that a callback has written.
      registry.addCallback(AfterModelCallEvent, (event) => this.#redactReply(event), {
        name: 'output',
        priority: this.priority - AFTER_ITS_EQUALS,
        holdStream: false,
      });
    }
    if (on.includes('toolInputs')) {
      registry.addCallback(AfterModelCallEvent, (event) => this.#redactToolInputs(event), {
        name: 'tool-inputs',
        holdStream: false,
      });
    }
  }

  async warmUp(): Promise<void> {
    await this.#load();
  }

  async #redactInput(event: BeforeInvocationEvent): Promise<void> {
    const { history, messages, signal } = event;
    const redaction = await this.#load();
    // Starting messages have passed no hook. Refusing one of them would block every later turn too.
    for (const { content } of history) removeUnreadable(content);
    await redaction.earlierPassages(
      history.flatMap((message) => this.#passagesToRedact(message)),
      signal,
    );

    const problem = messages.map(({ content }) => removeUnreadable(content)).find(Boolean);
    if (problem) event.cancel = problem;
    await redaction.passages(
      messages.flatMap(({ content }) => passagesOf(content)),
      signal,
    );
  }

  /** An earlier message is treated as it would have been, had it come through the hooks. */
  #passagesToRedact({ role, content }: Message): ReturnType<typeof passagesOf> {
    const { on } = this.#options;
    return content.flatMap((block) => {
      if (block.toolUse) return on.includes('toolInputs') ? [inputPassage(block.toolUse)] : [];
      const source = block.toolResult ? 'toolResults' : role === 'user' ? 'input' : 'output';
      return on.includes(source) ? passagesOf([block]) : [];
    });
  }

  async #redactResult(event: AfterToolCallEvent): Promise<void> {
    const { content } = event.result;
    const problem = removeUnreadable(content);
    if (problem) event.cancel = problem;
    await (await this.#load()).passages(passagesOf(content), event.signal);
  }

  async #redactPiece(event: ModelTextEvent): Promise<void> {
    const { text, hold } = await (await this.#load()).piece(event, event.signal);
    event.text = text;
    event.hold = hold;
  }

  async #redactReply({ stopResponse, signal }: AfterModelCallEvent): Promise<void> {
    const content = stopResponse?.message.content ?? [];
    removeUnreadable(content);
    await (await this.#load()).passages(passagesOf(content), signal);
  }

  async #redactToolInputs({ stopResponse, signal }: AfterModelCallEvent): Promise<void> {
    await (await this.#load()).passages(toolUsesOf(stopResponse?.message).map(inputPassage), signal);
  }

  #load(): Promise<Redaction> {
    this.#redaction ??= loadRedaction(this.#options);
    return this.#redaction;
  }
}

/** Only a program that redacts loads the detectors. */
async function loadRedaction(options: z.output<typeof optionsSchema>): Promise<Redaction> {
  const [{ Redaction }, scanner] = await Promise.all([import('./redaction.js'), lazyScanner(options)()]);
  // Compiling the patterns for a stream takes as long as several tokens, and must not delay the first one.
  if (options.on.includes('output')) scanner.matchInPiece({ text: 'Hello there', preceding: '', final: false });
  return new Redaction(scanner);
}
