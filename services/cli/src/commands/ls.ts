import { Command } from 'commander';
import { examples } from '../help.js';
import { type NatsFlags, withNatsOptions } from '../nats-options.js';

export function lsCommand(): Command {
  const command = new Command('ls')
    .summary("show each event's chain and the live replicas")
    .description("Shows each event's hooks in running order, and each service's live replicas.")
    .option('--json', 'print JSON');
  return withNatsOptions(command).addHelpText('after', examples('hookbus ls')).action(list);
}

async function list({ json, ...flags }: NatsFlags & { json?: boolean }): Promise<void> {
  const { withOperator } = await import('../operator/with-operator.js');
  const { formatListing, toListing } = await import('../operator/listing.js');
  const listing = toListing(await withOperator(flags, 'read the catalog', (operator) => operator.services()));
  console.log(json ? JSON.stringify(listing, undefined, 2) : formatListing(listing));
}
