import { Command } from 'commander';
import { examples, safeText } from 'hookbus/internal/terminal';
import { type NatsFlags, withNatsOptions } from '../options/nats.js';

interface LsFlags extends NatsFlags {
  readonly log?: boolean;
  readonly json?: boolean;
}

export function lsCommand(): Command {
  const command = new Command('ls')
    .summary("show each event's chain and the live replicas")
    .description(
      "Shows each event's hooks in running order, what they have done, each release with its replicas, and operators' orders.",
    )
    .option('--log', 'also show who registered, promoted, ordered or removed what, and when')
    .option('--json', 'print JSON');
  return withNatsOptions(command).addHelpText('after', examples('hookbus ls', 'hookbus ls --log')).action(list);
}

async function list({ json, log, ...flags }: LsFlags): Promise<void> {
  const [{ withOperator }, { toListing }, { formatListing }] = await Promise.all([
    import('../with-operator.js'),
    import('hookbus/internal/operator'),
    import('../output/format-listing.js'),
  ]);
  const listing = await withOperator(flags, 'read the catalog', async (operator) => ({
    ...toListing(await operator.services()),
    ...(log && { log: await operator.log() }),
  }));
  console.log(json ? safeText(JSON.stringify(listing, undefined, 2)) : formatListing(listing));
}
