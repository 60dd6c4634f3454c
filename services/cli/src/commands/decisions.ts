import { Command, Option } from 'commander';
import type { History, RunFilter, RunOutcome, RunRecord } from 'hookbus/bus';
import { examples, printJson } from 'hookbus/internal/terminal';
import { withNatsOptions } from '../options/nats.js';
import { type RunFlags, withRunOptions } from '../options/run-flags.js';
import { wholeNumber } from '../options/whole-number.js';
import { note } from '../output/describe.js';
import { explainEmptyHistory, formatRun, formatWholeRun } from '../output/format-runs.js';

interface DecisionsFlags extends RunFlags {
  readonly service?: string;
  readonly outcome?: RunOutcome;
  readonly limit: number;
}

export function decisionsCommand(): Command {
  const command = new Command('decisions')
    .summary('search past runs, and see who refused what and why')
    .description("Searches what a DecisionLog has recorded, newest first. Given an invocation's id, shows every hook.")
    .argument('[invocation]', 'the id of one run');
  withRunOptions(command)
    .option('--service <name>', 'only runs in which this service changed, refused, asked or failed')
    .addOption(new Option('--outcome <outcome>', 'only such runs').choices(['ok', 'refused', 'paused', 'failed']))
    .option('--limit <n>', 'the most runs to print', wholeNumber(1), 20)
    .option('--json', 'print one JSON object a line');
  return withNatsOptions(command)
    .addHelpText(
      'after',
      examples(
        'hookbus decisions --attribute tenant=acme --outcome refused --since 2d',
        'hookbus decisions --session s1 --json',
      ),
    )
    .action(decisions);
}

async function decisions(invocationId: string | undefined, flags: DecisionsFlags): Promise<void> {
  const [{ withOperator }, { filterFrom }] = await Promise.all([
    import('../with-operator.js'),
    import('../options/runs.js'),
  ]);
  const filter = { ...filterFrom(flags), service: flags.service, outcome: flags.outcome };
  if (invocationId === undefined) {
    return withOperator(flags, 'search the history', ({ history }) => search(history, filter, flags));
  }
  const run = await withOperator(flags, 'read the run', ({ history }) => history.get(invocationId));
  if (!run) throw new Error(`The history has no run ${JSON.stringify(invocationId)}. "hookbus decisions" lists them.`);
  print(run, flags, formatWholeRun);
}

async function search(history: History, filter: RunFilter, flags: DecisionsFlags): Promise<void> {
  let [printed, unreadable] = [0, 0];
  let pageToken: string | undefined;
  do {
    const page = await history.search({ ...filter, pageSize: Math.min(flags.limit - printed, 1000), pageToken });
    for (const run of page.runs) print(run, flags, formatRun);
    printed += page.runs.length;
    unreadable += page.unreadable;
    pageToken = page.nextPageToken;
  } while (pageToken && printed < flags.limit);
  if (printed === 0) note(explainEmptyHistory(await history.status(), filter));
  if (pageToken) note('There may be more. Raise --limit, or narrow the search.');
  if (unreadable > 0) note(`${unreadable} more can't be read: they are damaged, or need a newer hookbus.`, 'yellow');
}

function print(run: RunRecord, { json }: DecisionsFlags, format: (run: RunRecord) => string[]): void {
  if (json) printJson(JSON.stringify(run));
  else console.log(format(run).join('\n'));
}
