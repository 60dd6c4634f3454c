import type { ContentBlock, Message, ToolResult } from 'hookbus';
import type { Hook, HookSource } from 'hookbus/internal/contract';
import { messageSchema, toErrorInfo } from 'hookbus/internal/events';
import type { Fields } from 'hookbus/internal/values';
import { toStrandsMessage } from './content.js';

/** Makes a write that Strands can't honour the failure of its hook, so none of that hook's writes is applied. */
export function withinStrandsLimits(source: HookSource): HookSource {
  return {
    async open(context, signal) {
      const opened = await source.open(context, signal);
      return { hooks: opened.hooks.map(limited), tap: opened.tap, close: () => opened.close() };
    },
  };
}

function limited(hook: Hook): Hook {
  const { spec, remote } = hook;
  if (spec.kind !== 'callback') return hook;
  return {
    spec,
    remote,
    async run(call, halt) {
      const outcome = await hook.run(call, halt);
      const problem = 'changes' in outcome && whyNotHonoured(outcome.changes, call.fields);
      if (!problem) return outcome;
      const detail = `wrote what a Strands agent can't honour on ${spec.event}: ${problem}. Change the hook, or keep it from this agent with its "agents" option.`;
      return { replica: outcome.replica, failure: { code: 'invalid', detail } };
    },
  };
}

function whyNotHonoured(changes: Fields, before: Readonly<Fields>): string | undefined {
  if ('pending' in changes) return 'Strands keeps a pause in its own session, so pending is read-only';
  const known = new Set(messagesIn(before));
  for (const message of messagesIn(changes)) {
    // What is malformed is left to the chain, which describes it better.
    if (known.has(message) || !messageSchema.safeParse(message).success) continue;
    if ((message as Message).content.some(hasBytesInJson))
      return 'Strands copies JSON as text, which would garble bytes';
    try {
      toStrandsMessage(message as Message);
    } catch (error) {
      return toErrorInfo(error).message;
    }
  }
  return undefined;
}

function hasBytesInJson({ toolUse, toolResult }: ContentBlock): boolean {
  return holdsBytes([toolUse?.input, toolResult?.content.map(({ json }) => json)]);
}

function holdsBytes(value: unknown): boolean {
  if (value instanceof Uint8Array) return true;
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsBytes);
}

function messagesIn({ messages, history, stopResponse, result }: Readonly<Fields>): unknown[] {
  const reply = (stopResponse as { message?: unknown } | null | undefined)?.message;
  const results = result && { role: 'user', content: [{ toolResult: result as ToolResult }] };
  return [messages, history, reply, results].flat().filter(Boolean);
}
