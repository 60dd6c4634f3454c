import { randomUUID } from 'node:crypto';
import { Command, InvalidArgumentError } from 'commander';
import { exit } from 'hookbus/internal/lifecycle';
import { DIFFERENCES, type Difference } from 'hookbus/internal/replay/findings';
import { examples, printJson, safeLine } from 'hookbus/internal/terminal';
import { type PythonFlags, withPythonOption } from '../options/python.js';
import { repeated } from '../options/repeated.js';
import { wholeNumber } from '../options/whole-number.js';

/** Not 1, so that CI can tell a difference from a replay that could not be done. */
const EXIT_ON_DIFFERENCE = 2;

interface ReplayFlags extends PythonFlags {
  readonly replaces?: string[];
  readonly examples: number;
  readonly failOn?: readonly Difference[];
  readonly json?: boolean;
}

export function replayCommand(): Command {
  return withPythonOption(new Command('replay'))
    .summary('show what new hooks would have done to recorded events')
    .description(
      'Runs callbacks and guards over a recording, off the bus, in place of the live service of the same name. ' +
        `Exits with ${EXIT_ON_DIFFERENCE} if anything would differ.`,
    )
    .argument('<recording>', 'a file from "hookbus record"')
    .argument('<candidate>', 'a file that "hookbus worker" could run')
    .option('--replaces <service>', 'another live service that the candidate replaces; may be repeated', repeated)
    .option('--examples <n>', 'how many events to show for each kind of difference', wholeNumber(0), 5)
    .option('--fail-on <kinds>', `"none", or any of ${DIFFERENCES.join(',')}; else all`, parseKinds)
    .option('--json', 'print JSON')
    .addHelpText(
      'after',
      examples(
        'hookbus replay traffic.jsonl sql-policy.ts',
        'hookbus replay traffic.jsonl sql-policy.ts --json --fail-on allowed,fails',
      ),
    )
    .action(replay);
}

function parseKinds(text: string): Difference[] {
  if (text === 'none') return [];
  return text.split(',').map((word) => {
    const kind = DIFFERENCES.find((known) => known === word);
    if (kind) return kind;
    throw new InvalidArgumentError(`Give "none", or any of ${DIFFERENCES.join(',')}.`);
  });
}

async function replay(recording: string, file: string, flags: ReplayFlags): Promise<void> {
  const [{ loadProviders }, { replayRecording }, { formatReport }] = await Promise.all([
    import('hookbus/internal/loader'),
    import('hookbus/internal/replay'),
    import('../output/format-report.js'),
  ]);
  const { failOn = DIFFERENCES, json, python, ...options } = flags;
  // What the candidate logs must not end up in the report.
  globalThis.console = new console.Console(process.stderr);
  // A rate limit that is replayed must not spend what live callers have left.
  process.env.HOOKBUS_NAMESPACE = `replay-${randomUUID()}`;
  const providers = await loadProviders([file], { python, stdout: process.stderr });
  const report = await replayRecording(recording, providers, options);

  if (json) printJson(JSON.stringify(report, undefined, 2));
  else process.stdout.write(`${formatReport(report)}\n`);
  if (report.cutLine !== undefined) {
    console.error(safeLine(`${recording}:${report.cutLine} is cut short. The events before it were replayed.`));
  }
  if (report.compared === 0) {
    const advice = "Record events that the candidate's hooks apply to.";
    throw new Error(`No event in ${recording} could be compared, so this replay proves nothing. ${advice}`);
  }
  await exit(failOn.some((kind) => report.differences[kind].count > 0) ? EXIT_ON_DIFFERENCE : 0);
}
