import type { ToolUse } from 'hookbus';
import { toWireBlock, toWireMessage } from 'hookbus/internal/rpc/content';
import { toPlainJson } from 'hookbus/internal/values';
import type * as wire from 'hookbus/proto/agent';
import type { Question, RunEvent, RunResult, SessionPart } from '../methods/api.js';

export function toWireEvent(event: RunEvent): wire.InvokeResponse {
  switch (event.type) {
    case 'started':
      return { event: { $case: 'started', value: event } };
    case 'text':
      return { event: { $case: 'text', value: event.text } };
    case 'reset':
      return { event: { $case: 'reset', value: {} } };
    case 'toolUse':
      return { event: { $case: 'toolUse', value: toWireToolUse(event.toolUse) } };
    case 'toolResult': {
      const { toolResult, cancelledBy } = event;
      const { toolUseId, status, content } = toolResult;
      const value = { toolUseId, isError: status === 'error', content: content.map(toWireBlock), cancelledBy };
      return { event: { $case: 'toolResult', value } };
    }
    case 'result':
      return { event: { $case: 'result', value: toWireResult(event.result) } };
  }
}

export function toWirePart(part: SessionPart): wire.GetSessionResponse {
  switch (part.type) {
    case 'session':
      return { part: { $case: 'session', value: part.session } };
    case 'interrupt':
      return { part: { $case: 'interrupt', value: toWireInterrupt(part.interrupt) } };
    case 'message':
      return { part: { $case: 'message', value: toWireMessage(part.message) } };
  }
}

function toWireInterrupt({ id, name, reason, service, hook, toolUses, expiresAt, subAgent }: Question): wire.Interrupt {
  return {
    id,
    name,
    reasonJson: reason === undefined ? '' : toPlainJson(reason),
    askedBy: { service, hook },
    toolUses: toolUses.map(toWireToolUse),
    expiresAt,
    subAgent,
  };
}

function toWireToolUse({ toolUseId, name, input }: ToolUse): wire.ToolUse {
  return { toolUseId, name, inputJson: toPlainJson(input) };
}

function toWireResult({ message, interrupts, usage, cancelledBy, ...rest }: RunResult): wire.Result {
  return {
    ...rest,
    cancelledBy,
    message: message && toWireMessage(message),
    interrupts: interrupts.map(toWireInterrupt),
    usage: usage && {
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
