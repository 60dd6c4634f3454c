import { type Interrupt, type InvocationResult, type Message, type ToolUse, toolUsesOf } from 'hookbus';
import type { StreamEvent } from 'hookbus/agent';
import { toWireBlock, toWireMessage } from 'hookbus/internal/rpc/content';
import { toPlainJson } from 'hookbus/internal/values';
import type * as wire from 'hookbus/proto/agent';

const OPEN_PAIR = /[\uD800-\uDBFF]$/;

export async function* toResponses(events: AsyncIterable<StreamEvent>): AsyncGenerator<wire.InvokeResponse> {
  // A character that is split over two pieces of text would be corrupted in both.
  let held = '';
  for await (const event of events) {
    const text = event.type === 'text' ? held + event.text : '';
    held = OPEN_PAIR.test(text.slice(-1)) ? text.slice(-1) : '';
    if (event.type !== 'text') yield { event: toWireEvent(event) };
    else if (text !== held) yield { event: { $case: 'text', value: text.slice(0, text.length - held.length) } };
  }
}

/** `paused` is the message whose calls await the answer. */
export function toWireInterrupt(interrupt: Interrupt, paused: Message | undefined): wire.Interrupt {
  const { id, name, reason, service, hook, toolUseId, toolUse, expiresAt } = interrupt;
  const toolUses = toolUse
    ? [toolUse]
    : toolUsesOf(paused).filter((call) => toolUseId === undefined || call.toolUseId === toolUseId);
  return {
    id,
    name,
    reasonJson: reason === undefined ? '' : toPlainJson(reason),
    askedBy: { service, hook },
    toolUses: toolUses.map(toWireToolUse),
    expiresAt: expiresAt === undefined ? undefined : new Date(expiresAt).toISOString(),
  };
}

function toWireEvent(event: Exclude<StreamEvent, { type: 'text' }>): wire.InvokeResponse['event'] {
  switch (event.type) {
    case 'reset':
      return { $case: 'reset', value: {} };
    case 'toolUse':
      return { $case: 'toolUse', value: toWireToolUse(event.toolUse) };
    case 'toolResult': {
      const { toolResult, cancelledBy } = event;
      const { toolUseId, status, content } = toolResult;
      const value = { toolUseId, isError: status === 'error', content: content.map(toWireBlock), cancelledBy };
      return { $case: 'toolResult', value };
    }
    case 'result':
      return { $case: 'result', value: toWireResult(event.result) };
  }
}

function toWireToolUse({ toolUseId, name, input }: ToolUse): wire.ToolUse {
  return { toolUseId, name, inputJson: toPlainJson(input) };
}

function toWireResult({ text, message, stopReason, cancelledBy, interrupts, usage }: InvocationResult): wire.Result {
  return {
    text,
    message: toWireMessage(message),
    stopReason,
    cancelledBy,
    interrupts: interrupts.map((interrupt) => toWireInterrupt(interrupt, message)),
    usage: {
      inputTokens: toCount(usage.inputTokens),
      outputTokens: toCount(usage.outputTokens),
      cacheReadInputTokens: toCount(usage.cacheReadInputTokens),
      cacheWriteInputTokens: toCount(usage.cacheWriteInputTokens),
    },
  };
}

/** A model may report any number, and one that is no uint32 would cost the caller its result. */
function toCount(tokens = 0): number {
  return Math.min(Math.max(Math.round(tokens), 0), 2 ** 32 - 1);
}
