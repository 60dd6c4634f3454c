import type { Interrupt } from 'hookbus/proto/agent';

/** With its JSON fields opened, and their tags left in. */
export function interruptAsJson({ id, name, reasonJson, askedBy, toolUses, expiresAt, subAgent }: Interrupt): object {
  return {
    id,
    name,
    reason: reasonJson ? (JSON.parse(reasonJson) as unknown) : undefined,
    ...askedBy,
    expiresAt,
    subAgent,
    toolUses: toolUses.map(({ inputJson, ...call }) => ({ ...call, input: JSON.parse(inputJson) as unknown })),
  };
}
