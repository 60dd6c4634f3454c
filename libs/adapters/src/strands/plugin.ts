import * as strands from '@strands-agents/sdk';
import { SetupError } from 'hookbus';
import type { HostOptions } from 'hookbus/host';
import { commonOptions, DEFAULT_MAX_FOLLOW_UPS, idSchema, registryOf } from 'hookbus/internal/engine';
import { checkSetup, nameSchema } from 'hookbus/internal/setup';
import { z } from 'zod';
import { attach } from './attach.js';
import { whyUnsupported } from './content.js';
import { describeError } from './model-terms.js';
import { PassedOutput } from './passed-output.js';
import { PLUGIN_NAME, refuseDirectCalls, refuseSidePaths, SIDE_PATH_NAMES, type SidePath } from './side-paths.js';

export interface HookbusPluginOptions extends Pick<HostOptions, 'bus' | 'hooks' | 'maxAttempts' | 'maxFollowUps'> {
  /** What a hook's `agents` option matches. The default is the Strands agent's `name`, or else `agent`. */
  readonly name?: string;
  /** Names the conversation. The default is the Strands agent's `sessionId`. */
  readonly sessionId?: string;
  /** The parts of Strands that may reach a model or a tool past every hook. By default none may. */
  readonly allowUnguarded?: readonly SidePath[];
}

const STRANDS_DEFAULT_NAME = 'Strands Agent';

const LIMITS = {
  readOnly: { 'BeforeInvocation.pending': 'Strands keeps a pause in its own session' },
  checkMessage: whyUnsupported,
};

const optionsSchema = commonOptions
  .omit({ promptDuringPause: true, pendingWriters: true, maxDepth: true })
  .extend({ sessionId: idSchema, allowUnguarded: z.array(z.enum(SIDE_PATH_NAMES)).optional() })
  .refine(({ bus, hooks }) => bus ?? hooks, 'it has nothing to run. Pass bus, hooks or both');

/** Puts a Strands agent under hookbus hooks. One plugin can serve many agents. */
export function hookbusPlugin(options: HookbusPluginOptions): strands.Plugin {
  checkSetup("The hookbus plugin's configuration", optionsSchema, options as unknown);
  const { maxFollowUps = DEFAULT_MAX_FOLLOW_UPS } = options;
  const settings = { ...options, maxFollowUps, registry: registryOf(options.hooks), limits: LIMITS, describeError };
  const { allowUnguarded = [] } = settings;
  return {
    name: PLUGIN_NAME,
    initAgent(agent) {
      if (!(agent instanceof strands.Agent)) {
        throw new SetupError(
          'The hookbus plugin was given something other than an Agent of the @strands-agents/sdk that it imports. Install one copy of the SDK, and pass the plugin to new Agent().',
        );
      }
      // A name that hooks can't match is refused: a guard meant for this agent would pass it by.
      const name = settings.name ?? (agent.name === STRANDS_DEFAULT_NAME ? 'agent' : agent.name);
      checkSetup("The Strands agent's name, which hookbusPlugin({ name }) can replace,", nameSchema, name);
      refuseSidePaths(agent, allowUnguarded);
      refuseDirectCalls(agent, allowUnguarded);
      attach(agent, { ...settings, name }, new PassedOutput(agent, allowUnguarded));
    },
  };
}
