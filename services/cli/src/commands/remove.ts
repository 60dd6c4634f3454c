import { Command } from 'commander';
import { examples, plural, safeLine } from 'hookbus/internal/terminal';
import { byOption } from '../options/by.js';
import { type NatsFlags, withNatsOptions } from '../options/nats.js';

interface RemoveFlags extends NatsFlags {
  readonly shadow?: boolean;
  readonly by: string;
}

export function removeCommand(): Command {
  const command = new Command('remove')
    .summary("take a service's hooks off the bus")
    .description(
      "Takes a service's hooks out of every invocation that starts later, until a worker of it starts again.",
    )
    .argument('<service>', 'its name, as "hookbus ls" shows it')
    .option('--shadow', 'remove only its candidate, and leave the live service')
    .addOption(byOption());
  return withNatsOptions(command)
    .addHelpText('after', examples('hookbus remove sql-policy', 'hookbus remove sql-policy --shadow'))
    .action(remove);
}

async function remove(service: string, { shadow: candidate, by, ...flags }: RemoveFlags): Promise<void> {
  if (service.includes('/'))
    throw new Error('Only a whole service can be removed. For one hook, use "hookbus disable".');
  const { withOperator } = await import('../with-operator.js');
  const { wasRegistered, replicas } = await withOperator(flags, `remove "${service}"`, (operator) =>
    operator.remove(service, { candidate, by }),
  );
  if (!wasRegistered) {
    const what = candidate ? 'candidate' : 'service';
    throw new Error(`No ${what} named "${service}" is registered. "hookbus ls" shows those that are.`);
  }

  console.log(
    candidate
      ? `Removed the candidate of ${service}. The live service is as it was.`
      : `Removed ${service}. An agent that requires it is blocked until it is back.`,
  );
  if (replicas.length === 0) return;
  const ids = safeLine(replicas.map(({ id }) => id).join(', '));
  console.log(`It still has ${plural(replicas.length, 'running replica')}: ${ids}. A restart would register it again.`);
}
