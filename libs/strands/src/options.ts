import type * as strands from '@strands-agents/sdk';
import { type HookProvider, HookRegistry } from 'hookbus';
import {
  anyObject,
  checkSetup,
  copy,
  DEFAULT_MAX_ATTEMPTS,
  type Fields,
  type HookSource,
  MAX_ATTRIBUTE_BYTES,
  nameSchema,
  sizeOf,
} from 'hookbus/host';
import { z } from 'zod';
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
}

/** What a caller passes as `invocationState.hookbus`. Hooks find both in `context`. */
export interface Caller {
  /** JSON about the caller, such as a tenant or a role. */
  readonly attributes?: Readonly<Fields>;
  /** Who the caller has been proved to be. */
  readonly identity?: string;
}

export interface Settings extends Pick<HookbusPluginOptions, 'name' | 'sessionId'> {
  readonly sources: readonly HookSource[];
  readonly maxAttempts: number;
}

const STRANDS_DEFAULT_NAME = 'Strands Agent';

// Both are strict, because a misspelt "bus" or "attributes" would leave the agent unguarded.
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
  })
  .refine(({ bus, hooks }) => bus ?? hooks, 'it has nothing to run. Pass bus, hooks or both');

const callerSchema = z.strictObject({
  attributes: anyObject.refine((given) => sizeOf(given) <= MAX_ATTRIBUTE_BYTES, 'expected at most 64 KiB').optional(),
  identity: z.string().min(1).max(512).optional(),
});

export function readOptions(options: HookbusPluginOptions): Settings {
  checkSetup("The hookbus plugin's configuration", optionsSchema, options as unknown);
  const { bus, hooks = [], name, sessionId, maxAttempts = DEFAULT_MAX_ATTEMPTS } = options;
  const registry = new HookRegistry();
  for (const provider of hooks) registry.addHook(provider);
  return { sources: (bus ? [registry, bus] : [registry]).map(withinStrandsLimits), name, sessionId, maxAttempts };
}

/** A name that hooks can't match is refused: a guard meant for this agent would pass it by. */
export function nameOf(agent: strands.Agent, { name }: Settings): string {
  const chosen = name ?? (agent.name === STRANDS_DEFAULT_NAME ? 'agent' : agent.name);
  checkSetup("The Strands agent's name, which hookbusPlugin({ name }) can replace,", nameSchema, chosen);
  return chosen;
}

export function readCaller({ hookbus = {} }: strands.InvocationState): Caller & { attributes: Fields } {
  checkSetup('invocationState.hookbus', callerSchema, hookbus);
  const { attributes = {}, identity } = hookbus as Caller;
  return { attributes: copy(attributes), ...(identity && { identity }) };
}
