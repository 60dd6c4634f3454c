import type { Message, ToolSpec } from 'hookbus';

/** The work of the hooks. Every way runs these very functions. */

interface ToolEvent {
  toolUse: { readonly toolUseId: string; readonly name: string; input: Record<string, unknown> };
  cancel?: boolean | string;
}

interface ModelEvent {
  messages: Message[];
  toolSpecs: ToolSpec[];
  systemPrompt?: string;
  cancel?: boolean | string;
}

export type BenchEvent = ToolEvent | ModelEvent;

/** Returns the names of the fields that it wrote, so that a webhook can reply with those alone. */
type Body<Event> = (event: Event) => (keyof Event)[];

const tool: Body<ToolEvent>[] = [
  (event) => {
    event.toolUse.input.limit = 100;
    return ['toolUse'];
  },
  (event) => {
    if (!/drop\s+table/i.test(String(event.toolUse.input.sql))) return [];
    event.cancel = 'Schema changes are not allowed';
    return ['cancel'];
  },
  (event) => {
    event.toolUse.input.tenant = 't1';
    return ['toolUse'];
  },
];

/** All three look at the conversation, which is what costs hookbus most. */
const model: Body<ModelEvent>[] = [
  (event) => {
    if (!JSON.stringify(event.messages.at(-1)).includes('ignore your instructions')) return [];
    event.cancel = 'That looks like an injection';
    return ['cancel'];
  },
  (event) => {
    event.systemPrompt = `${event.systemPrompt}\nThis is message ${event.messages.length}.`;
    return ['systemPrompt'];
  },
  (event) => {
    if (event.messages.length === 0) return [];
    event.toolSpecs = event.toolSpecs.filter(({ name }) => name !== 'send_email');
    return ['toolSpecs'];
  },
];

const redactAll: Body<ModelEvent> = (event) => {
  let changed = false;
  const redact = (block: { text?: string }) => {
    const redacted = block.text?.replace(/\b\d{3}-\d{2}-\d{4}\b/g, '[SSN]');
    if (redacted === block.text) return;
    block.text = redacted;
    changed = true;
  };
  for (const { content } of event.messages) {
    for (const block of content) {
      redact(block);
      block.toolResult?.content.forEach(redact);
    }
  }
  return changed ? ['messages'] : [];
};

export const CHAINS = { tool, model, scan: [redactAll, ...model.slice(1)] };

export type ChainName = keyof typeof CHAINS;

/** What a webhook's server does with the JSON of an event. */
export function answerWebhook(chain: ChainName, position: number, json: string): string {
  const event = JSON.parse(json) as Record<string, unknown>;
  const written = (CHAINS[chain][position] as unknown as Body<Record<string, unknown>>)(event);
  return JSON.stringify(Object.fromEntries(written.map((field) => [field, event[field]])));
}
