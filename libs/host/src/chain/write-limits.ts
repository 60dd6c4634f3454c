import type { Message } from 'hookbus';
import type { Hook } from 'hookbus/internal/contract';
import { messageSchema } from 'hookbus/internal/events';
import type { Fields } from 'hookbus/internal/values';

/** What a host can't honour. A hook that writes such a thing fails, so that none of its writes is applied. */
export interface WriteLimits {
  /** By event and field, as in `BeforeModelCall.systemPrompt`, why hooks can't write that field. */
  readonly readOnly?: Readonly<Record<string, string>>;
  /** Says why the host can't use a message that a hook has written, if it can't. A tool's result comes as a message too. */
  readonly checkMessage?: (message: Message) => string | undefined;
}

export function limitWrites(hook: Hook, limits: WriteLimits | undefined): Hook {
  const { spec, remote } = hook;
  if (!limits || spec.kind !== 'callback') return hook;
  const run: Hook['run'] = async (call, halt) => {
    const outcome = await hook.run(call, halt);
    const problem = 'changes' in outcome && whyNotHonoured(limits, spec.event, outcome.changes, call.fields);
    if (!problem) return outcome;
    const detail = `wrote what this agent can't honour on ${spec.event}: ${problem}. Change the hook, or keep it from this agent with its "agents" option.`;
    return { replica: outcome.replica, failure: { code: 'invalid', detail } };
  };
  return { spec, remote, run };
}

function whyNotHonoured(limits: WriteLimits, event: string, changes: Fields, before: Fields): string | undefined {
  const { readOnly, checkMessage } = limits;
  for (const field of Object.keys(changes)) {
    const reason = readOnly?.[`${event}.${field}`];
    if (reason !== undefined && asksForSomething(field, changes[field])) return `${reason}, so ${field} is read-only`;
  }
  if (!checkMessage) return undefined;
  const known = new Set(messagesIn(before));
  for (const message of messagesIn(changes)) {
    // What is malformed is left to the chain, which describes it better.
    const problem = !known.has(message) && messageSchema.safeParse(message).success && checkMessage(message as Message);
    if (problem) return problem;
  }
  return undefined;
}

/** A blank text is no last message, and is what a hook is left with when it has found no reason to stop. */
export function endsTurn(endTurn: unknown): boolean {
  return Boolean(typeof endTurn === 'string' ? endTurn.trim() : endTurn);
}

/** Any host honours a hook that declines to end the turn, or to retry. */
function asksForSomething(field: string, value: unknown): boolean {
  if (field === 'endTurn') return endsTurn(value);
  return field !== 'retry' || Boolean(value);
}

function messagesIn({ messages, history, stopResponse, result }: Readonly<Fields>): unknown[] {
  const reply = (stopResponse as { message?: unknown } | null | undefined)?.message;
  const results = result && { role: 'user', content: [{ toolResult: result }] };
  return [messages, history, reply, results].flat().filter(Boolean);
}
