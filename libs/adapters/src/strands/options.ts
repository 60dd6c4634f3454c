import type * as strands from '@strands-agents/sdk';
import type { HookProvider } from 'hookbus';
import type { HookSource } from 'hookbus/internal/contract';
import { commonOptions, type Settings, settingsFor } from 'hookbus/internal/engine';
import { checkSetup, nameSchema } from 'hookbus/internal/setup';
import { z } from 'zod';
import { whyUnsupported } from './content.js';
import { describeError } from './model-terms.js';
import { SIDE_PATH_NAMES, type SidePath } from './side-paths.js';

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

export interface PluginSettings extends Pick<HookbusPluginOptions, 'name' | 'sessionId'> {
  readonly engine: Settings;
  readonly allowUnguarded: readonly SidePath[];
}

const STRANDS_DEFAULT_NAME = 'Strands Agent';

const LIMITS = {
  readOnly: { 'BeforeInvocation.pending': 'Strands keeps a pause in its own session' },
  checkMessage: whyUnsupported,
};

// Strict, because a misspelt "bus" would leave the agent unguarded.
const optionsSchema = z
  .strictObject({
    ...commonOptions,
    sessionId: z.string().min(1).max(512).optional(),
    allowUnguarded: z.array(z.enum(SIDE_PATH_NAMES)).optional(),
  })
  .refine(({ bus, hooks }) => bus ?? hooks, 'it has nothing to run. Pass bus, hooks or both');

export function readOptions(options: HookbusPluginOptions): PluginSettings {
  checkSetup("The hookbus plugin's configuration", optionsSchema, options as unknown);
  const { name, sessionId, allowUnguarded = [] } = options;
  return { engine: settingsFor({ ...options, limits: LIMITS, describeError }), name, sessionId, allowUnguarded };
}

/** A name that hooks can't match is refused: a guard meant for this agent would pass it by. */
export function nameOf(agent: strands.Agent, { name }: PluginSettings): string {
  const chosen = name ?? (agent.name === STRANDS_DEFAULT_NAME ? 'agent' : agent.name);
  checkSetup("The Strands agent's name, which hookbusPlugin({ name }) can replace,", nameSchema, chosen);
  return chosen;
}
