import type * as strands from '@strands-agents/sdk';
import type { HostOptions } from 'hookbus/host';
import { commonOptions, idSchema, registryOf, type Settings } from 'hookbus/internal/engine';
import { checkSetup, nameSchema } from 'hookbus/internal/setup';
import { z } from 'zod';
import { whyUnsupported } from './content.js';
import { describeError } from './model-terms.js';
import { SIDE_PATH_NAMES, type SidePath } from './side-paths.js';

export interface HookbusPluginOptions extends Pick<HostOptions, 'bus' | 'hooks' | 'maxAttempts'> {
  /** What a hook's `agents` option matches. The default is the Strands agent's `name`, or else `agent`. */
  readonly name?: string;
  /** Names the conversation. The default is the Strands agent's `sessionId`. */
  readonly sessionId?: string;
  /** The parts of Strands that may reach a model or a tool past every hook. By default none may. */
  readonly allowUnguarded?: readonly SidePath[];
}

export type PluginSettings = HookbusPluginOptions & Settings;

const STRANDS_DEFAULT_NAME = 'Strands Agent';

const LIMITS = {
  readOnly: { 'BeforeInvocation.pending': 'Strands keeps a pause in its own session' },
  checkMessage: whyUnsupported,
};

const optionsSchema = commonOptions
  .extend({ sessionId: idSchema, allowUnguarded: z.array(z.enum(SIDE_PATH_NAMES)).optional() })
  .refine(({ bus, hooks }) => bus ?? hooks, 'it has nothing to run. Pass bus, hooks or both');

export function readOptions(options: HookbusPluginOptions): PluginSettings {
  checkSetup("The hookbus plugin's configuration", optionsSchema, options as unknown);
  return { ...options, registry: registryOf(options.hooks), limits: LIMITS, describeError };
}

/** A name that hooks can't match is refused: a guard meant for this agent would pass it by. */
export function nameOf(agent: strands.Agent, { name }: PluginSettings): string {
  const chosen = name ?? (agent.name === STRANDS_DEFAULT_NAME ? 'agent' : agent.name);
  checkSetup("The Strands agent's name, which hookbusPlugin({ name }) can replace,", nameSchema, chosen);
  return chosen;
}
