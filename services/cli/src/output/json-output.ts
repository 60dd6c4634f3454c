import type { Interrupt } from 'hookbus/proto/agent';

/** With its JSON fields opened, and their tags left in. */
export function interruptAsJson({ id, name, reasonJson, askedBy, toolUses, expiresAt }: Interrupt): object {
  return {
    id,
    name,
    reason: reasonJson ? (JSON.parse(reasonJson) as unknown) : undefined,
    ...askedBy,
    expiresAt,
    toolUses: toolUses.map(({ inputJson, ...call }) => ({ ...call, input: JSON.parse(inputJson) as unknown })),
  };
}
