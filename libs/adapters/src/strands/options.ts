import type * as strands from '@strands-agents/sdk';
import { type HookProvider, HookRegistry } from 'hookbus';
import type { HookSource } from 'hookbus/internal/contract';
import { DEFAULT_MAX_ATTEMPTS } from 'hookbus/internal/loop-rules';
import { checkSetup, nameSchema } from 'hookbus/internal/setup';
import { z } from 'zod';
import { SIDE_PATH_NAMES, type SidePath } from './side-paths.js';
import { withinStrandsLimits } from './write-limits.js';

export interface HookbusPluginOptions {
  /** Providers that run in other processes: what `connectBus` returns. */
  readonly bus?: HookSource;
  /** Providers that run in this process. */
  readonly hooks?: readonly HookProvider[];
  /** What a hook's `agents` option matches. The default is the Strands agent's `name`, or else `agent`. */
  readonly name?: string;
  /** Names the conversation. The default is the Strands agent's `sessionId`. */
  readonly sessionId?: string;
  /** The most attempts that hooks may ask for at one model or tool call. The default is 10. */
  readonly maxAttempts?: number;
  /** The parts of Strands that may reach a model or a tool past every hook. By default none may. */
  readonly allowUnguarded?: readonly SidePath[];
}

export interface Settings extends Pick<HookbusPluginOptions, 'name' | 'sessionId'> {
  readonly sources: readonly HookSource[];
  readonly maxAttempts: number;
  readonly allowUnguarded: readonly SidePath[];
}

const STRANDS_DEFAULT_NAME = 'Strands Agent';

// Strict, because a misspelt "bus" would leave the agent unguarded.
const optionsSchema = z
  .strictObject({
    bus: z
      .custom<HookSource>(
        (bus) => typeof (bus as Partial<HookSource> | null)?.open === 'function',
        'expected the result of "await connectBus()"',
      )
      .optional(),
    hooks: z.array(z.unknown()).optional(),
    name: nameSchema.optional(),
    sessionId: z.string().min(1).max(512).optional(),
    maxAttempts: z.int().positive().optional(),
    allowUnguarded: z.array(z.enum(SIDE_PATH_NAMES)).optional(),
  })
  .refine(({ bus, hooks }) => bus ?? hooks, 'it has nothing to run. Pass bus, hooks or both');

export function readOptions(options: HookbusPluginOptions): Settings {
  checkSetup("The hookbus plugin's configuration", optionsSchema, options as unknown);
  const { bus, hooks = [], name, sessionId, maxAttempts = DEFAULT_MAX_ATTEMPTS, allowUnguarded = [] } = options;
  const registry = new HookRegistry();
  for (const provider of hooks) registry.addHook(provider);
  const sources = (bus ? [registry, bus] : [registry]).map(withinStrandsLimits);
  return { sources, name, sessionId, maxAttempts, allowUnguarded };
}

/** A name that hooks can't match is refused: a guard meant for this agent would pass it by. */
export function nameOf(agent: strands.Agent, { name }: Settings): string {
  const chosen = name ?? (agent.name === STRANDS_DEFAULT_NAME ? 'agent' : agent.name);
  checkSetup("The Strands agent's name, which hookbusPlugin({ name }) can replace,", nameSchema, chosen);
  return chosen;
}
