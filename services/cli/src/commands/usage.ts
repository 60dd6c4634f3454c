import { Command } from 'commander';
import { examples, printJson } from 'hookbus/internal/terminal';
import { withNatsOptions } from '../options/nats.js';
import { type RunFlags, withRunOptions } from '../options/run-flags.js';
import { note } from '../output/describe.js';
import { explainEmptyHistory, formatUsage } from '../output/format-runs.js';

interface UsageFlags extends RunFlags {
  readonly by?: string;
  readonly every?: string;
}

export function usageCommand(): Command {
  const command = new Command('usage')
    .summary('sum tokens, refusals and hook time, by tenant or by day')
    .description('Sums what a DecisionLog has recorded.');
  withRunOptions(command)
    .option('--by <name>', 'a row for each "agent", "model" or value of this attribute')
    .option('--every <time>', 'a row for each span, such as 1h or 1d')
    .option('--json', 'print JSON');
  return withNatsOptions(command)
    .addHelpText(
      'after',
      examples('hookbus usage --by tenant --since 30d', 'hookbus usage --attribute tenant=acme --every 1d --json'),
    )
    .action(usage);
}

async function usage(flags: UsageFlags): Promise<void> {
  const [{ withOperator }, { durationFrom, filterFrom }] = await Promise.all([
    import('../with-operator.js'),
    import('../options/runs.js'),
  ]);
  const filter = filterFrom(flags);
  const { by: name, every } = flags;
  const by = name === undefined || name === 'agent' || name === 'model' ? name : { attribute: name };
  const bucketMs = every === undefined ? undefined : durationFrom('--every', every);
  await withOperator(flags, 'sum the history', async ({ history }) => {
    const rows = await history.usage({ ...filter, by, bucketMs });
    if (flags.json) printJson(JSON.stringify(rows));
    else if (rows.length > 0) console.log(formatUsage(rows, name).join('\n'));
    if (rows.length === 0) note(explainEmptyHistory(await history.status(), filter));
  });
}
