import { Command } from 'commander';
import { examples, printJson } from 'hookbus/internal/terminal';
import { withNatsOptions } from '../options/nats.js';
import { attributeFilterOption, type RunFlags } from '../options/run-flags.js';
import { note } from '../output/describe.js';
import { formatConversations } from '../output/format-erasure.js';

export function findSessionsCommand(): Command {
  const command = new Command('find')
    .description('list the conversations of all agents by their attributes, straight from NATS')
    .addOption(attributeFilterOption())
    .option('--agent <name>', "only this agent's conversations")
    .option('--json', 'print JSON');
  return withNatsOptions(command)
    .addHelpText('after', examples('hookbus sessions find --attribute tenant=acme'))
    .action(find);
}

async function find(flags: RunFlags): Promise<void> {
  const [{ withBus }, { attributesFrom }] = await Promise.all([
    import('../with-operator.js'),
    import('../options/runs.js'),
  ]);
  const options = { agent: flags.agent, attributes: attributesFrom(flags.attribute) };
  const { sessions, unreadable } = await withBus(flags, (bus) => bus.sessions.listAll(options));
  sessions.sort((a, b) => b.updatedAt.getTime() - a.updatedAt.getTime());
  if (flags.json) printJson(JSON.stringify(sessions));
  else if (sessions.length > 0) console.log(formatConversations(sessions).join('\n'));
  else note('No conversation fits. An agent stores only the attributes that its --session-attributes names.');
  if (unreadable > 0) note(`${unreadable} more can't be read: they are corrupt, or need a newer hookbus.`, 'yellow');
}
