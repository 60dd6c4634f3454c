import type { ModelMessage } from 'ai';
import * as ai from 'ai';
import { AgentError } from 'hookbus/host';
import { z } from 'zod';
import type { CallOptions, ProviderOptions } from './sdk-types.js';

/** The messages of a call may come from a browser, so they keep nothing that a model would read and no hook would see. */

const word = z.string().regex(/^\w{1,16}$/);
const token = z.string().regex(/^[\w+/=.:-]*$/);
const cacheMarker = z.strictObject({ type: word, mode: word, ttl: word }).partial();

/**
 * Under any provider's name. A list of what to drop would not do, as some providers spread the rest into the request.
 * `itemId` is not harmless: the model would read whichever stored reply it names, in place of the text that was judged.
 */
const HARMLESS_OPTIONS = new Map<string, z.ZodType>(
  Object.entries({
    cacheControl: cacheMarker,
    cache_control: cacheMarker,
    cachePoint: cacheMarker,
    promptCacheBreakpoint: cacheMarker,
    signature: token,
    thoughtSignature: token,
    redactedData: token,
    redactedContent: token,
    reasoningEncryptedContent: token.nullable(),
    phase: word,
    imageDetail: word,
    citations: z.strictObject({ enabled: z.boolean() }),
  }),
);

export function messagesOf(options: CallOptions, mayBeEmpty: boolean): ModelMessage[] {
  const { prompt, messages, allowSystemInMessages } = options;
  const given = typeof prompt === 'string' ? [{ role: 'user' as const, content: prompt }] : (prompt ?? messages ?? []);
  if (!Array.isArray(given) || (given.length === 0 && !mayBeEmpty) || (prompt && messages)) {
    throw badInput('pass either a prompt or a list of messages');
  }
  return given.map((message: ModelMessage, index) => {
    if (!ai.modelMessageSchema.safeParse(message).success) {
      throw badInput(`messages[${index}] is not a ModelMessage. Pass UI messages through convertToModelMessages`);
    }
    // The hooks that judge the input never see a system message.
    if (message.role === 'system' && allowSystemInMessages !== true) {
      throw badInput(
        `messages[${index}] is a system message. Use the system option, or allowSystemInMessages if no client wrote it`,
      );
    }
    const { content } = message;
    const cleaned = typeof content === 'string' ? content : content.map(withHarmlessOptions);
    return withHarmlessOptions({ ...message, content: cleaned }) as ModelMessage;
  });
}

function withHarmlessOptions(holder: object): object {
  const { providerOptions = {}, ...rest } = holder as { providerOptions?: ProviderOptions };
  const kept = Object.entries(providerOptions).flatMap(([provider, options]) => {
    const harmless = Object.entries(options).filter(
      ([name, value]) => HARMLESS_OPTIONS.get(name)?.safeParse(value).success,
    );
    return harmless.length > 0 ? [[provider, Object.fromEntries(harmless)] as const] : [];
  });
  return kept.length > 0 ? { ...rest, providerOptions: Object.fromEntries(kept) } : rest;
}

function badInput(why: string): AgentError {
  return new AgentError('invalid_input', `The input can't be used: ${why}.`);
}
