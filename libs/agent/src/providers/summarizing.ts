import {
  AfterModelCallEvent,
  BeforeModelCallEvent,
  type HookProvider,
  type HookRegistry,
  type Message,
  readOptions,
  textOf,
} from 'hookbus';
import { builtIn } from 'hookbus/internal/contract';
import { z } from 'zod';
import { splitHistory } from './split-history.js';

const optionsSchema = z
  .strictObject({
    /** Summarises once the history is longer than this. */
    maxMessages: z.int().min(4).default(40),
    /** How many recent messages stay as they are. */
    keepMessages: z.int().positive().default(10),
    instructions: z
      .string()
      .min(1)
      .default(
        'Summarise the conversation so far for whoever takes it over: the goal, facts, decisions, tool results ' +
          'that still matter, and what is left to do. Reply with the summary alone.',
      ),
  })
  .refine(({ maxMessages, keepMessages }) => keepMessages < maxMessages, 'keepMessages must be less than maxMessages');

/** Summarises before the request fills this much of the model's context window, if that is known. */
const FULL_ENOUGH = 0.8;

/** Where a summary stands. It is kept in `invocationState`, so that this provider can run in a worker. */
type Progress =
  | { readonly stage: 'wanted'; readonly keep: number }
  | { readonly stage: 'written'; readonly keep: number; readonly summary: string }
  | { readonly stage: 'failed' };

const KEY = 'conversationSummary';

/**
 * Replaces old messages with a summary. It has no model of its own: it turns one of the loop's model
 * calls into a request for the summary, and then asks for a retry. So every other hook sees both the
 * request and the summary, and may redact or refuse them. They can tell by `notes.summarizing`.
 */
export class SummarizingConversationManager implements HookProvider {
  readonly name = 'conversation-manager';
  readonly priority = -1000;
  readonly holdStream = false;
  readonly #options: z.output<typeof optionsSchema>;

  constructor(options: z.input<typeof optionsSchema> = {}) {
    this.#options = readOptions('SummarizingConversationManager', optionsSchema, options);
  }

  registerHooks(registry: HookRegistry): void {
    const ask = builtIn((event: BeforeModelCallEvent) => this.#beforeCall(event), {
      isIdle: (event: BeforeModelCallEvent) => !event.invocationState[KEY] && !this.#isTooLong(event),
    });
    const replace = builtIn((event: AfterModelCallEvent) => this.#afterCall(event), {
      isIdle: (event: AfterModelCallEvent) => !event.invocationState[KEY] && event.error?.code !== 'context_overflow',
    });
    registry.addCallback(BeforeModelCallEvent, ask, { name: 'ask' });
    registry.addCallback(AfterModelCallEvent, replace, { name: 'replace', history: true });
  }

  #isTooLong({ projectedInputTokens, contextWindow = Infinity, messages }: BeforeModelCallEvent): boolean {
    return projectedInputTokens > FULL_ENOUGH * contextWindow || messages.length > this.#options.maxMessages;
  }

  #beforeCall(event: BeforeModelCallEvent): void {
    const progress = event.invocationState[KEY] as Progress | undefined;
    if (progress?.stage === 'failed') return;
    if (progress?.stage === 'written') {
      event.messages = withSummary(event.messages, progress);
      return;
    }
    const { keepMessages, instructions } = this.#options;
    if (!progress && !this.#isTooLong(event)) return;

    const keep = progress?.keep ?? Math.min(keepMessages, Math.ceil(event.messages.length / 2));
    if (!shortens(event.messages, keep)) return;
    event.messages = [...splitHistory(event.messages, keep).older, { role: 'user', content: [{ text: instructions }] }];
    event.toolSpecs = [];
    event.notes.summarizing = true;
    event.invocationState[KEY] = { stage: 'wanted', keep };
  }

  #afterCall(event: AfterModelCallEvent): void {
    const progress = event.invocationState[KEY] as Progress | undefined;
    if (event.notes.summarizing && progress?.stage === 'wanted') return this.#takeSummary(event, progress.keep);
    if (progress?.stage === 'failed') return;
    // Only now is it certain that the guards passed the summary, so only now does it enter the history.
    if (progress?.stage === 'written') event.history = withSummary(event.history, progress);
    event.invocationState[KEY] = undefined;

    if (event.error?.code !== 'context_overflow' || event.stopResponse) return;
    const keep = Math.min(this.#options.keepMessages, Math.floor(event.history.length / 2));
    if (!shortens(event.history, keep)) return;
    event.invocationState[KEY] = { stage: 'wanted', keep };
    event.retry = true;
  }

  #takeSummary(event: AfterModelCallEvent, keep: number): void {
    if (event.retry) return;
    if (event.stopResponse) {
      const summary = textOf(event.stopResponse.message).trim();
      const whole = summary !== '' && event.stopResponse.stopReason === 'end_turn';
      // Without a whole summary nothing is dropped: the call goes ahead with the full history.
      event.invocationState[KEY] = whole ? { stage: 'written', keep, summary } : { stage: 'failed' };
      event.retry = true;
    } else if (event.error?.code === 'context_overflow') {
      // Even the old part is too long, so start with half of it.
      const more = Math.ceil((event.history.length + keep) / 2);
      if (more === keep || !shortens(event.history, more)) return;
      event.invocationState[KEY] = { stage: 'wanted', keep: more };
      event.retry = true;
    }
  }
}

function shortens(messages: readonly Message[], keep: number): boolean {
  return splitHistory(messages, keep).kept.length + 1 < messages.length;
}

function withSummary(messages: readonly Message[], { keep, summary }: { keep: number; summary: string }): Message[] {
  const text = `Summary of the conversation so far:\n${summary}`;
  return [{ role: 'user', content: [{ text }] }, ...splitHistory(messages, keep).kept];
}
