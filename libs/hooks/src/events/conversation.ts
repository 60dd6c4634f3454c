import { InvalidValue } from '../data/value.js';
import type { Message } from './messages.js';

/**
 * Throws `InvalidValue` unless each tool call has exactly one result, in the next message.
 * Returns the ids of the calls in the last message, which have had no chance of one yet.
 */
export function checkToolPairs(messages: readonly Message[]): ReadonlySet<string> {
  const open = new Set<string>();
  for (let index = 0; index < messages.length; index++) {
    const { role, content } = messages[index] as Message;
    for (const { toolResult } of content) {
      if (toolResult && !(role === 'user' && open.delete(toolResult.toolUseId))) {
        throw new InvalidValue(`message ${index} has a tool result that answers no call in the message before it`);
      }
    }
    if (open.size > 0)
      throw new InvalidValue(`message ${index - 1} has a tool call with no result in the next message`);
    for (const { toolUse } of content) {
      if (!toolUse) continue;
      if (role !== 'assistant') throw new InvalidValue(`message ${index} has a tool call but is not the assistant's`);
      if (open.has(toolUse.toolUseId)) throw new InvalidValue(`message ${index} has two tool calls with one id`);
      open.add(toolUse.toolUseId);
    }
  }
  return open;
}

/** Throws `InvalidValue` unless the pairs are whole, and the calls still open are exactly `expected`. */
export function checkOpenCalls(messages: readonly Message[], expected: readonly string[] = []): void {
  const open = checkToolPairs(messages);
  if (open.size === expected.length && expected.every((id) => open.has(id))) return;
  throw new InvalidValue(
    expected.length > 0
      ? 'the last message must keep the tool calls that are about to run'
      : 'the last message has a tool call with no result',
  );
}

/** Whether `tail` is one or more of the last messages of `whole`, by identity. */
export function isTailOf(whole: readonly Message[], tail: readonly Message[]): boolean {
  const dropped = whole.length - tail.length;
  return tail.length > 0 && dropped >= 0 && tail.every((message, index) => message === whole[dropped + index]);
}

/** Throws `InvalidValue` unless a model could have replied with this message. */
export function checkReply(message: Message): void {
  if (message.role !== 'assistant') throw new InvalidValue("a reply's role must be assistant");
  checkToolPairs([message]);
}
