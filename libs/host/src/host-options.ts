import { ALL_EVENTS, type HookProvider, HookRegistry } from 'hookbus';
import type { HookSource } from 'hookbus/internal/contract';
import { nameSchema } from 'hookbus/internal/setup';
import { z } from 'zod';

export const idSchema = z.string().min(1).max(512).optional();

/** The options that hosts have in common. It is strict, because a misspelt "hooks" or "bus" would leave an agent unguarded. */
export const commonOptions = z.strictObject({
  name: nameSchema.optional(),
  hooks: z.array(z.unknown()).optional(),
  bus: z
    .custom(
      (bus) => typeof (bus as HookSource | null)?.open === 'function',
      'expected the result of "await connectBus()"',
    )
    .optional(),
  maxAttempts: z.int().positive().optional(),
  maxFollowUps: z.int().min(0).optional(),
  // Each level nests a stored pause more deeply, and that has a limit too.
  maxDepth: z.int().min(0).max(10).optional(),
  promptDuringPause: z.enum(['decline', 'refuse']).optional(),
  pendingWriters: z.array(nameSchema).optional(),
});

/** The engine itself honours a cancel, and keeps the hooks' shared state. */
const ALWAYS_HONOURED = ['cancel', 'notes', 'invocationState', 'conversationState'];
const LIMITABLE_FIELDS = ALL_EVENTS.flatMap(({ name, writes }) =>
  Object.keys(writes).flatMap((field) => (ALWAYS_HONOURED.includes(field) ? [] : `${name}.${field}`)),
);

export const readOnlySchema = z.partialRecord(z.enum(LIMITABLE_FIELDS), z.string());

export function registryOf(providers: readonly HookProvider[] = []): HookRegistry {
  const registry = new HookRegistry();
  for (const provider of providers) registry.addHook(provider);
  return registry;
}
