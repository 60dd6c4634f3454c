import type { BedrockRuntimeClientConfig } from '@aws-sdk/client-bedrock-runtime';
import {
  AfterModelCallEvent,
  AfterToolCallEvent,
  BeforeInvocationEvent,
  type CallbackEvent,
  type HookRegistry,
  ModelTextEvent,
  readOptions,
} from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import { z } from 'zod';
import { type JsonPassage, passagesOf, removeUnreadable, type TextPassage } from '../passages.js';
import { Provider, serviceOptionsSchema } from '../provider.js';
import type { ApplyGuardrail } from './client.js';
import { askKeepingEdges, askWithinQuota } from './long-texts.js';
import { readVerdict, type Verdict } from './verdict.js';

/** Late in both directions, so that it sees other hooks' edits, but ahead of the built-ins on After events. */
const LATE = 500;

const optionsSchema = serviceOptionsSchema.extend({
  /** The guardrail's id or ARN. */
  guardrailId: z.string().min(1),
  guardrailVersion: z.string().regex(/^([1-9]\d*|DRAFT)$/, 'expected a version such as "1", or "DRAFT"'),
  on: z
    .array(z.enum(['input', 'output', 'toolResults']))
    .min(1)
    .readonly()
    .default(['input', 'output']),
  /** Has each sentence of a reply judged as it comes, so that the reply streams. Bedrock bills each call. */
  stream: z.boolean().default(false),
  /** By default the AWS client's: `AWS_REGION`, or the profile's. */
  region: z.string().min(1).optional(),
  /** For the AWS client: `credentials`, `profile`, `endpoint` and so on. */
  clientConfig: z.custom<BedrockRuntimeClientConfig>((value) => typeof value === 'object' && value !== null).optional(),
  timeoutMs: z.number().default(10_000),
});

export type BedrockGuardrailOptions = z.input<typeof optionsSchema>;

type Screened = typeof BeforeInvocationEvent | typeof AfterModelCallEvent | typeof AfterToolCallEvent;
type Passage = TextPassage | JsonPassage;
type Blocks = Parameters<typeof removeUnreadable>[0];
type Source = 'INPUT' | 'OUTPUT';

/** Has Amazon Bedrock Guardrails block or mask content, whatever the model. */
export class BedrockGuardrail extends Provider {
  readonly #options: z.output<typeof optionsSchema>;
  #apply: Promise<ApplyGuardrail> | undefined;

  constructor(given: BedrockGuardrailOptions) {
    const options = readOptions('BedrockGuardrail', optionsSchema, given);
    super('bedrock-guardrail', options);
    this.#options = options;
  }

  registerHooks(registry: HookRegistry): void {
    const { on, stream } = this.#options;
    const note = `${this.name}:blocked`;
    // Masking takes a callback, but only a guard's veto can't be lifted. A note passes the verdict from one to the other.
    const screen = <T extends Screened>(
      name: string,
      type: T,
      source: Source,
      read: (event: CallbackEvent<T>) => Blocks[],
      options: { holdStream?: boolean } = {},
    ) => {
      registry.addCallback(
        type as Screened,
        async (event) => {
          const contents = read(event as CallbackEvent<T>);
          const blocked =
            contents.map(removeUnreadable).find(Boolean) ??
            (await this.#screen(contents.flatMap(passagesOf), source, event.signal));
          if (blocked !== undefined) event.cancel = event.notes[note] = blocked;
        },
        { name, priority: type === BeforeInvocationEvent ? LATE : -LATE, ...options },
      );
      registry.addGuard(
        type as Screened,
        (event) => {
          if (typeof event.notes[note] === 'string') event.cancel = event.notes[note];
        },
        { name: `${name}-veto`, ...options },
      );
    };
    if (on.includes('input')) {
      screen('input', BeforeInvocationEvent, 'INPUT', ({ messages }) => messages.map(({ content }) => content));
    }
    if (on.includes('output')) {
      if (stream) {
        registry.addCallback(ModelTextEvent, (event) => this.#screenPiece(event), { name: 'stream', priority: -LATE });
      }
      // Also after a stream: a topic may show only in the whole reply, and a callback may have written another one.
      screen('output', AfterModelCallEvent, 'OUTPUT', ({ stopResponse }) => [stopResponse?.message.content ?? []], {
        holdStream: !stream,
      });
    }
    // As input, since that is what they are to the model, and only input is checked for prompt attacks.
    if (on.includes('toolResults'))
      screen('tool-results', AfterToolCallEvent, 'INPUT', ({ result }) => [result.content]);
  }

  async #screenPiece(event: ModelTextEvent): Promise<void> {
    const verdict = await askKeepingEdges(event.text, (texts) => this.#judge(texts, 'OUTPUT', event.signal));
    if ('blocked' in verdict) event.cancel = verdict.blocked;
    else event.text = verdict.texts.join('');
  }

  /** Masks the passages in place, or returns the reason to block them. */
  async #screen(all: readonly Passage[], source: Source, signal: AbortSignal): Promise<string | undefined> {
    const passages = all
      .map((passage) => ({ passage, text: passage.text ?? JSON.stringify(passage.json) }))
      .filter(({ text }) => text.trim() !== '');
    if (passages.length === 0) return undefined;
    const verdict = await this.#judge(
      passages.map(({ text }) => text),
      source,
      signal,
    );
    if ('blocked' in verdict) return verdict.blocked;
    for (const [index, { passage, text }] of passages.entries()) {
      if (verdict.texts[index] === text) continue;
      // Masked JSON may no longer parse, so it goes on as text.
      if ('json' in passage) delete passage.json;
      passage.text = verdict.texts[index];
    }
    return undefined;
  }

  #judge(texts: readonly string[], source: Source, signal: AbortSignal): Promise<Verdict> {
    return askWithinQuota(texts, (batch) => this.#ask(batch, source, signal));
  }

  async #ask(texts: readonly string[], source: Source, signal: AbortSignal): Promise<Verdict> {
    const { guardrailId, guardrailVersion, clientConfig, region = clientConfig?.region } = this.#options;
    // The AWS SDK is slow to load, so only a program that calls Bedrock loads it.
    this.#apply ??= import('./client.js').then(({ createApplyGuardrail }) =>
      createApplyGuardrail({ ...clientConfig, region }),
    );
    const apply = await this.#apply;
    const content = texts.map((text) => ({ text: { text } }));
    try {
      return readVerdict(
        await apply({ guardrailIdentifier: guardrailId, guardrailVersion, source, content }, signal),
        texts,
      );
    } catch (cause) {
      const advice = 'Check its id, version and region, and that the credentials allow bedrock:ApplyGuardrail';
      throw new Error(`Can't apply the Bedrock guardrail ${guardrailId} (${toErrorInfo(cause).message}). ${advice}.`, {
        cause,
      });
    }
  }
}
