import type { Interrupt } from 'hookbus/proto/agent';
import { safeText } from '../terminal.js';

/** `safeText` writes its escapes as JSON does, so the value stays exact. */
export function printJson(json: string): void {
  process.stdout.write(`${safeText(json)}\n`);
}

/** With its JSON fields opened, and their tags left in. */
export function interruptAsJson({ id, name, reasonJson, askedBy, toolUses }: Interrupt): object {
  return {
    id,
    name,
    reason: reasonJson ? (JSON.parse(reasonJson) as unknown) : undefined,
    ...askedBy,
    toolUses: toolUses.map(({ inputJson, ...call }) => ({ ...call, input: JSON.parse(inputJson) as unknown })),
  };
}
