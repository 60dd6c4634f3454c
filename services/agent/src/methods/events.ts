import { type Interrupt, type InvocationResult, type Message, toolUsesOf } from 'hookbus';
import type { StreamEvent } from 'hookbus/agent';
import type { Question, RunEvent, RunResult } from './api.js';

const OPEN_PAIR = /[\uD800-\uDBFF]$/;

export async function* toRunEvents(events: AsyncIterable<StreamEvent>): AsyncGenerator<RunEvent> {
  // A character that is split over two pieces of text would be corrupted in both.
  let held = '';
  for await (const event of events) {
    const text = event.type === 'text' ? held + event.text : '';
    held = OPEN_PAIR.test(text.slice(-1)) ? text.slice(-1) : '';
    if (event.type === 'result') yield { type: 'result', result: toRunResult(event.result) };
    else if (event.type !== 'text') yield event;
    else if (text !== held) yield { type: 'text', text: text.slice(0, text.length - held.length) };
  }
}

export function joinText(earlier: RunEvent, later: RunEvent): RunEvent | undefined {
  return earlier.type === 'text' && later.type === 'text'
    ? { type: 'text', text: earlier.text + later.text }
    : undefined;
}

/** `paused` is the message whose calls await the answer. */
export function toQuestion(interrupt: Interrupt, paused: Message | undefined): Question {
  const { id, name, reason, service, hook, toolUseId, toolUse, expiresAt, subAgent } = interrupt;
  const toolUses = toolUse
    ? [toolUse]
    : (subAgent?.toolUses ??
      toolUsesOf(paused).filter((call) => toolUseId === undefined || call.toolUseId === toolUseId));
  const expiry = expiresAt === undefined ? undefined : new Date(expiresAt).toISOString();
  return { id, name, reason, service, hook, expiresAt: expiry, toolUses, subAgent: subAgent?.name };
}

function toRunResult({ text, message, stopReason, cancelledBy, interrupts, usage }: InvocationResult): RunResult {
  const questions = interrupts.map((interrupt) => toQuestion(interrupt, message));
  return { text, stopReason, cancelledBy, interrupts: questions, message, usage };
}
