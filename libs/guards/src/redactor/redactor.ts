import {
  AfterModelCallEvent,
  AfterToolCallEvent,
  BeforeInvocationEvent,
  type HookRegistry,
  readOptions,
  toolUsesOf,
} from 'hookbus';
import { z } from 'zod';
import { passagesOf } from '../passages.js';
import { Provider, serviceOptionsSchema } from '../provider.js';
import { KINDS } from './detector.js';
import type { Redaction } from './redaction.js';

const optionsSchema = serviceOptionsSchema
  .extend({
    detect: z.array(z.enum(KINDS)).readonly().default(KINDS),
    /** More to detect, by label. Keeping these linear is up to you. */
    patterns: z.record(z.string().min(1), z.instanceof(RegExp)).default({}),
    /** `toolInputs` is off by default, as a tool can't send mail to "[EMAIL]". */
    on: z
      .array(z.enum(['input', 'toolResults', 'output', 'toolInputs']))
      .min(1)
      .readonly()
      .default(['input', 'toolResults', 'output']),
    priority: z.number().default(0),
  })
  .refine(({ detect, patterns }) => detect.length + Object.keys(patterns).length > 0, 'there is nothing to detect');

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
      registry.addCallback(
        BeforeInvocationEvent,
        ({ messages }) => this.#redact(messages.flatMap(({ content }) => passagesOf(content))),
        { name: 'input' },
      );
    }
    if (on.includes('toolResults')) {
      registry.addCallback(AfterToolCallEvent, ({ result }) => this.#redact(passagesOf(result.content)), {
        name: 'tool-results',
      });
    }
    if (on.includes('output')) {
      registry.addCallback(
        AfterModelCallEvent,
        ({ stopResponse }) => this.#redact(passagesOf(stopResponse?.message.content ?? [])),
        { name: 'output' },
      );
    }
    if (on.includes('toolInputs')) {
      registry.addCallback(
        AfterModelCallEvent,
        async ({ stopResponse }) => {
          const redaction = await this.#load();
          for (const call of toolUsesOf(stopResponse?.message))
            call.input = redaction.json(call.input) as typeof call.input;
        },
        { name: 'tool-inputs' },
      );
    }
  }

  async #redact(passages: ReturnType<typeof passagesOf>): Promise<void> {
    const redaction = await this.#load();
    for (const passage of passages) {
      if (passage.text === undefined) passage.json = redaction.json(passage.json);
      else {
        const { text } = passage;
        const redacted = redaction.text(text);
        // A document that is left alone keeps its exact bytes.
        if (redacted !== text) passage.text = redacted;
      }
    }
  }

  /** Only a program that redacts loads the detectors. */
  #load(): Promise<Redaction> {
    const { detect, patterns } = this.#options;
    this.#redaction ??= import('./redaction.js').then(({ Redaction }) => new Redaction(detect, patterns));
    return this.#redaction;
  }
}
