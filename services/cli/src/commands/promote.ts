import { Command } from 'commander';
import type { Promotion } from 'hookbus/bus';
import { examples, safeLine } from 'hookbus/internal/terminal';
import { byOption } from '../options/by.js';
import { type NatsFlags, withNatsOptions } from '../options/nats.js';

export function promoteCommand(): Command {
  const command = new Command('promote')
    .summary('make a release of a service the current one, or go back to an earlier one')
    .description(
      'Makes a running release current, from the next invocation on. The other services of its process go with it.',
    )
    .argument('<service>', 'its name, as "hookbus ls" shows it')
    .argument('[release]', 'its id, its version or its --release; needed only if several stand by')
    .addOption(byOption());
  return withNatsOptions(command)
    .addHelpText('after', examples('hookbus promote sql-policy', 'hookbus promote sql-policy 3f9a2c71d04b'))
    .action(promote);
}

async function promote(service: string, release: string | undefined, { by, ...flags }: NatsFlags & { by: string }) {
  const { withOperator } = await import('../with-operator.js');
  const promotions = await withOperator(flags, `promote "${service}"`, (operator) =>
    operator.promote(service, { release, by }),
  );
  for (const line of promotions.flatMap(describe)) console.log(safeLine(line));
}

function describe({ service, release, version, previous, loosens }: Promotion): string[] {
  const name = `${service} ${release}${version ? ` (version ${version})` : ''}`;
  if (previous === release) return [`${name} was current already, and stays so.`];
  return [
    `${name} is current from the next invocation on${previous ? `, in place of ${previous}` : ''}.`,
    ...loosens.map((loosening) => `  It ${loosening}.`),
  ];
}
