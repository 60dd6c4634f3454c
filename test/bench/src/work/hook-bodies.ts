import type { Message, ToolSpec } from 'hookbus';

/** The work of the hooks. Every way runs these very functions, and each leaves a mark that the agent checks. */

export interface ModelCall {
  readonly messages: readonly Message[];
  readonly toolSpecs: readonly ToolSpec[];
  systemPrompt?: string | undefined;
}

export interface ToolCall {
  readonly toolUse: { readonly toolUseId: string; readonly name: string; readonly input: Record<string, unknown> };
  cancel?: boolean | string;
}

/** There are three services, each in a process of its own. */
export const SERVICES = [0, 1, 2];

/** Each returns the fields that it wrote, so that a webhook can reply with those alone. */
export const BODIES = {
  modelCallback(service: number, event: ModelCall) {
    event.systemPrompt += stamp(service, fingerprint(event.messages));
    return { systemPrompt: event.systemPrompt };
  },
  toolCallback(service: number, { toolUse }: ToolCall) {
    toolUse.input[`limit${service}`] = 100;
    return { toolUse };
  },
  toolGuard(service: number, event: ToolCall) {
    if (String(event.toolUse.input.sql).includes(forbiddenBy(service))) event.cancel = 'That table is not yours';
    return { cancel: event.cancel };
  },
};

export type HookKind = keyof typeof BODIES;

export function forbiddenBy(service: number): string {
  return `secret_table_${service}`;
}

export function stamp(service: number, seen: number): string {
  return `\nService ${service} read ${seen}.`;
}

/** Visits every message. One that is missing, stale or out of place changes the number. */
export function fingerprint(messages: readonly Message[]): number {
  let hash = 0;
  for (const { content } of messages) {
    const text = content[0]?.text ?? content[0]?.toolResult?.content[0]?.text ?? '';
    hash = (Math.imul(hash, 31) + text.length + text.charCodeAt(text.length >> 1)) | 0;
  }
  return hash;
}
