import { Command } from 'commander';
import { attributeOption, type ClientFlags, type Pair, sessionOption, withClientOptions } from '../client/options.js';
import { examples } from '../help.js';
import { exit } from '../lifecycle.js';

interface ChatFlags extends ClientFlags {
  readonly session?: string;
  readonly attribute?: Pair[];
}

export function chatCommand(): Command {
  return withClientOptions(new Command('chat'))
    .summary('talk to an agent, and answer its approvals')
    .description('Talks to an agent, a line at a time. Ctrl-C cancels a run, and Ctrl-D leaves.')
    .addOption(sessionOption())
    .addOption(attributeOption())
    .addHelpText('after', examples('hookbus chat', 'hookbus chat --session s1 --attribute user=ada'))
    .action(chat);
}

async function chat({ session = '', attribute = [], ...flags }: ChatFlags): Promise<void> {
  const [{ AgentClient }, { Chat }] = await Promise.all([
    import('../client/agent-client.js'),
    import('../client/chat.js'),
  ]);
  await exit(await new Chat(await AgentClient.for(flags), session, Object.fromEntries(attribute)).run());
}
