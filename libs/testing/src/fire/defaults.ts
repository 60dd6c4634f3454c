import { type EventName, type EventType, type Message, type ToolUse } from 'hookbus';
import { messageSchema } from 'hookbus/internal/events';
import { estimateTokens, type Fields, isPlainObject } from 'hookbus/internal/values';

/** The rest of an event, around what a test gives. Nothing here is checked yet, so a wrong value passes through. */

const PROMPT = said('user', 'Hello');
const REPLY = 'Done';
const TOOL_USE = { toolUseId: 'call-1', name: 'test_tool', input: {} };
const USAGE = { inputTokens: 10, outputTokens: 5 };

const COMPLETIONS: Record<EventName, (given: Fields) => Fields> = {
  BeforeInvocation: (given) => ({ history: [], ...given, messages: messagesFrom(given.messages) }),

  MessageAdded(given) {
    const message = typeof given.message === 'string' ? said('user', given.message) : (given.message ?? PROMPT);
    return { history: leadingUpTo(message), ...given, message };
  },

  BeforeModelCall(given) {
    const request = { toolSpecs: [], systemPrompt: '', ...given, messages: messagesFrom(given.messages) };
    const projectedInputTokens = estimateTokens(request);
    return { modelId: 'test-model', projectedInputTokens, history: request.messages, ...request };
  },

  ModelText: (given) => ({ text: REPLY, hold: 0, final: true, preceding: '', history: [PROMPT], ...given }),
  AfterModelCall(given) {
    const common = { outcome: outcomeOf(given), durationMs: 0, attempt: 1, history: [PROMPT] };
    if (common.outcome !== 'ok') return { ...common, ...given };
    const { stopResponse = REPLY } = given;
    const reply = typeof stopResponse === 'string' ? { message: said('assistant', stopResponse) } : stopResponse;
    return { ...common, usage: USAGE, ...given, stopResponse: over({ stopReason: 'end_turn' }, reply) };
  },

  BeforeTools(given) {
    const message = given.message ?? calling([TOOL_USE]);
    return { history: [PROMPT, message], ...given, message };
  },

  BeforeToolCall(given) {
    const toolUse = over(TOOL_USE, given.toolUse);
    return { requestedTool: nameOf(toolUse), history: [PROMPT, calling([toolUse])], ...given, toolUse };
  },

  AfterToolCall(given) {
    const toolUse = over(TOOL_USE, given.toolUse);
    const outcome = outcomeOf(given);
    const status = outcome === 'ok' || outcome === 'mocked' ? 'success' : 'error';
    const result = over(
      { toolUseId: toolUse?.toolUseId, status, content: [{ text: REPLY }] },
      typeof given.result === 'string' ? { content: [{ text: given.result }] } : given.result,
    );
    return { outcome, durationMs: 0, attempt: 1, history: [PROMPT, calling([toolUse])], ...given, toolUse, result };
  },

  AfterTools(given) {
    const toolResult = { toolUseId: TOOL_USE.toolUseId, status: 'success', content: [{ text: REPLY }] };
    const message = given.message ?? { role: 'user', content: [{ toolResult }] };
    return { outcome: 'ok', durationMs: 0, history: leadingUpTo(message), ...given, message };
  },

  AfterInvocation(given) {
    const outcome = outcomeOf(given);
    const common = { outcome, durationMs: 0, followUps: 0 };
    if (outcome === 'error' || outcome === 'hook_failed') return { ...common, history: [PROMPT], ...given };
    const chosen = over({ text: REPLY }, typeof given.result === 'string' ? { text: given.result } : given.result);
    const message = chosen?.message ?? said('assistant', String(chosen?.text));
    const result = over({ message, stopReason: 'end_turn', interrupts: [], usage: USAGE }, chosen);
    return { ...common, history: [PROMPT, message], ...given, result };
  },
};

export function withDefaults(type: EventType, given: Fields): Fields {
  return { notes: {}, invocationState: {}, conversationState: {}, ...COMPLETIONS[type.name as EventName](given) };
}

function over<T extends Fields>(defaults: T, given: unknown = {}): (T & Fields) | null {
  return (isPlainObject(given) ? { ...defaults, ...given } : given) as T | null;
}

function nameOf(toolUse: Pick<ToolUse, 'name'> | null): string {
  return typeof toolUse?.name === 'string' ? toolUse.name : TOOL_USE.name;
}

function outcomeOf({ outcome, error }: Fields): unknown {
  return outcome ?? (error ? 'error' : 'ok');
}

function said(role: Message['role'], text: string): Message {
  return { role, content: [{ text }] };
}

function calling(toolUses: readonly unknown[]): Fields {
  return { role: 'assistant', content: toolUses.map((toolUse) => ({ toolUse })) };
}

function messagesFrom(given: unknown = [PROMPT]): unknown {
  return typeof given === 'string' ? [said('user', given)] : given;
}

/** A valid conversation that ends in this message. */
function leadingUpTo(message: unknown): unknown[] {
  if (!isMessage(message)) return [];
  if (message.role === 'assistant') return [PROMPT, message];
  const calls = message.content.flatMap(({ toolResult }) =>
    toolResult ? { ...TOOL_USE, toolUseId: toolResult.toolUseId } : [],
  );
  return calls.length > 0 ? [PROMPT, calling(calls), message] : [message];
}

function isMessage(value: unknown): value is Message {
  return messageSchema.safeParse(value).success;
}
