import * as strands from '@strands-agents/sdk';
import { SetupError } from 'hookbus';
import { attach } from './attach.js';
import { type HookbusPluginOptions, nameOf, readOptions } from './options.js';
import { refuseDirectCalls, refuseSidePaths } from './side-paths.js';

/** Puts a Strands agent under hookbus hooks. One plugin can serve many agents. */
export function hookbusPlugin(options: HookbusPluginOptions): strands.Plugin {
  const settings = readOptions(options);
  const { allowUnguarded = [] } = settings;
  return {
    name: 'hookbus',
    initAgent(agent) {
      if (!(agent instanceof strands.Agent)) {
        throw new SetupError(
          'The hookbus plugin was given something other than an Agent of the @strands-agents/sdk that it imports. Install one copy of the SDK, and pass the plugin to new Agent().',
        );
      }
      nameOf(agent, settings);
      refuseSidePaths(agent, allowUnguarded);
      refuseDirectCalls(agent, allowUnguarded);
      attach(agent, settings);
    },
  };
}
