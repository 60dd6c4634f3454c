import type { ModelMessage } from 'ai';
import { BeforeToolCallEvent, type HookRegistry, type ToolUse } from 'hookbus';
import { NOT_APPROVED } from 'hookbus/internal/contract';
import { isPlainObject } from 'hookbus/internal/values';
import type { Tools } from './tools.js';

/** The SDK's own approvals. They become questions of the engine, so they pause the whole batch and can't be forged. */

type Status = string | { type: string; reason?: string } | undefined;
type Rule = Status | ((...args: unknown[]) => Status | PromiseLike<Status>);

/** Adds a guard for `needsApproval`, and for the option `toolApproval` of version 7. Returns what removes it. */
export function addApprovalGuard(registry: HookRegistry, toolsOfCall: () => Tools, toolApproval: unknown): () => void {
  return registry.addGuard(
    BeforeToolCallEvent,
    async (event) => {
      const { input } = event.toolUse;
      const status = (await statusOf(event.toolUse as ToolUse, toolsOfCall(), toolApproval)) ?? 'not-applicable';
      const { type, reason } = typeof status === 'object' ? status : { type: status };
      if (type === 'approved' || type === 'not-applicable') return;
      const approved = type === 'user-approval' && event.interrupt({ name: 'tool-approval', reason: input }) === true;
      if (!approved) event.cancel = reason ?? NOT_APPROVED;
    },
    { name: 'tool-approval' },
  );
}

/** Whether a call has anything for that guard to do. */
export function hasApprovalRules(tools: Tools['given'], toolApproval: unknown): boolean {
  return toolApproval !== undefined || Object.values(tools).some(({ needsApproval }) => needsApproval);
}

async function statusOf(toolUse: ToolUse, tools: Tools, toolApproval: unknown): Promise<Status> {
  const { toolUseId, name } = toolUse;
  const runnable = tools.inputOf(toolUse);
  if (!runnable) return undefined;
  const input = runnable.value;
  const options = await tools.optionsFor(name, toolUseId);
  const { runtimeContext = {}, toolsContext = {} } = tools.contexts;
  if (typeof toolApproval === 'function') {
    const toolCall = { type: 'tool-call', toolCallId: toolUseId, toolName: name, input };
    return toolApproval({ toolCall, tools: tools.given, messages: options.messages, toolsContext, runtimeContext });
  }
  const rule = (isPlainObject(toolApproval) && Object.hasOwn(toolApproval, name) ? toolApproval[name] : null) as Rule;
  if (typeof rule === 'function') return rule(input, { ...options, toolContext: options.context, runtimeContext });
  if (rule) return rule;
  const needs = tools.given[name]?.needsApproval;
  return (typeof needs === 'function' ? await needs(input as never, options) : needs) ? 'user-approval' : undefined;
}

/** The answers in the last message, by interrupt id. They count only for a question that the conversation holds. */
export function answersIn(messages: readonly ModelMessage[]): Record<string, boolean> | undefined {
  const last = messages.at(-1);
  const responses = last?.role === 'tool' ? last.content.filter((part) => part.type === 'tool-approval-response') : [];
  if (responses.length === 0) return undefined;
  return Object.fromEntries(responses.map(({ approvalId, approved }) => [approvalId, approved === true]));
}
