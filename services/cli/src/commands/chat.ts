import { Command } from 'commander';
import { exit } from 'hookbus/internal/lifecycle';
import type { ClientFlags } from 'hookbus/internal/rpc/client';
import { examples } from 'hookbus/internal/terminal';
import { attributeOption, type Pair, sessionOption, withClientOptions } from '../options/client.js';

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
    import('hookbus/internal/rpc/client'),
    import('../chat/chat.js'),
  ]);
  await exit(await new Chat(await AgentClient.for(flags), session, Object.fromEntries(attribute)).run());
}
