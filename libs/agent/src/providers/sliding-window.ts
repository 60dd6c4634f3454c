import {
  AfterModelCallEvent,
  type HookProvider,
  type HookRegistry,
  type Message,
  MessageAddedEvent,
  readOptions,
} from 'hookbus';
import { builtIn } from 'hookbus/internal/contract';
import { copy, sizeOf } from 'hookbus/internal/values';
import { z } from 'zod';
import { splitHistory } from './split-history.js';

const optionsSchema = z
  .strictObject({
    /** The most messages to keep. */
    windowSize: z.int().positive().default(40),
    /** How many stay when the window overflows. The default is three quarters of it, or all of a window under 20. */
    trimTo: z.int().positive().optional(),
  })
  .refine(({ windowSize, trimTo = 0 }) => trimTo <= windowSize, 'trimTo must not be more than windowSize');

/** A smaller window has no turn to spare. */
const ROOMY_WINDOW = 20;

/** Leaves a model call room within an event's 32 MiB, for its system prompt, its tools and what hooks add. */
const MAX_BYTES = 20 * 2 ** 20;
const WORTH_DROPPING_BYTES = 1000;
const TOO_LARGE = 'The tool ran, but its result was too large to read. Ask for less.';

/** Keeps the working history short by dropping its oldest messages. */
export class SlidingWindowConversationManager implements HookProvider {
  readonly name = 'conversation-manager';
  readonly priority = -1000;
  readonly history = true;
  readonly holdStream = false;
  readonly #windowSize: number;
  readonly #trimTo: number;

  constructor(options: z.input<typeof optionsSchema> = {}) {
    const { windowSize, trimTo } = readOptions('SlidingWindowConversationManager', optionsSchema, options);
    this.#windowSize = windowSize;
    this.#trimTo = trimTo ?? (windowSize < ROOMY_WINDOW ? windowSize : Math.ceil(windowSize * 0.75));
  }

  registerHooks(registry: HookRegistry): void {
    const trimToWindow = builtIn((event: MessageAddedEvent) => trim(event, this.#windowSize, this.#trimTo), {
      isIdle: ({ history }: MessageAddedEvent) => history.length <= this.#windowSize && sizeOf(history) <= MAX_BYTES,
    });
    registry.addCallback(MessageAddedEvent, trimToWindow, { name: 'trim' });
    registry.addCallback(AfterModelCallEvent, shorten, { name: 'shorten' });
  }
}

const shorten = builtIn(
  (event: AfterModelCallEvent): void => {
    if (!hasOverflowed(event)) return;
    let { kept } = splitHistory(event.history, Math.ceil(event.history.length / 2));
    if (kept.length === event.history.length) {
      // A built-in is handed the conversation's own messages, which it must not edit.
      kept = copy(kept);
      if (!dropLargestResult(kept)) return;
    }
    event.history = kept;
    event.retry = true;
  },
  { isIdle: (event: AfterModelCallEvent) => !hasOverflowed(event) },
);

function hasOverflowed({ error, stopResponse }: AfterModelCallEvent): boolean {
  return error?.code === 'context_overflow' && !stopResponse;
}

/**
 * Each trim breaks the provider's cached prefix, and Claude's reasoning with it, so one makes room for several turns.
 * A history that comes from elsewhere and is far too long keeps all that fits.
 */
function trim(event: MessageAddedEvent, windowSize: number, trimTo: number): void {
  const { history } = event;
  event.history = withinBytes(splitHistory(history, history.length === windowSize + 1 ? trimTo : windowSize).kept);
}

/** Without this, a few large documents would make every later model call too large for its hooks. */
function withinBytes(messages: Message[]): Message[] {
  let kept = messages;
  for (let limit = messages.length - 1; limit > 0 && sizeOf(kept) > MAX_BYTES; limit--) {
    kept = splitHistory(messages, limit).kept;
  }
  return kept;
}

/** The last resort, when no message can go. Returns false if that would not help either. */
function dropLargestResult(messages: Message[]): boolean {
  const [largest] = messages
    .flatMap(({ content }) => content.flatMap((block) => block.toolResult ?? []))
    .map((result) => ({ result, size: sizeOf(result.content) }))
    .sort((a, b) => b.size - a.size);
  if (!largest || largest.size <= WORTH_DROPPING_BYTES) return false;
  Object.assign(largest.result, { status: 'error', content: [{ text: TOO_LARGE }] });
  return true;
}
