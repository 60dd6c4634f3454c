import { type Message, toolUsesOf, type Usage } from 'hookbus';
import { checkReply, messageSchema, usageSchema } from 'hookbus/internal/events';
import { InvalidValue, validatedCopy } from 'hookbus/internal/values';
import { z } from 'zod';

export interface ModelReply {
  readonly message: Message;
  readonly stopReason: string;
  readonly usage?: Usage | undefined;
  /** By `toolUseId`, why the model's input for that call could not be read. Such a call never runs. */
  readonly unreadableInputs?: Readonly<Record<string, string>>;
}

const replySchema = z.object({
  message: messageSchema,
  stopReason: z.string(),
  usage: usageSchema.optional(),
  unreadableInputs: z.record(z.string(), z.string()).optional(),
});

/** A checked copy of a model's reply. Throws a `TypeError`. */
export function readReply(given: ModelReply): ModelReply {
  try {
    const reply = validatedCopy(replySchema, given);
    checkReply(reply.message);
    // Some models say end_turn beside tool calls.
    const wantsTools = reply.stopReason === 'end_turn' && toolUsesOf(reply.message).length > 0;
    return wantsTools ? { ...reply, stopReason: 'tool_use' } : reply;
  } catch (error) {
    throw error instanceof InvalidValue ? new TypeError(`The model's reply can't be used: ${error.message}.`) : error;
  }
}
