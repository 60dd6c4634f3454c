import { Command } from 'commander';
import { exit, stopSignal } from 'hookbus/internal/lifecycle';
import { examples, plural, safeLine } from 'hookbus/internal/terminal';
import { connectOptionsFrom, type NatsFlags, withNatsOptions } from '../options/nats.js';
import { repeated } from '../options/repeated.js';
import { wholeNumber } from '../options/whole-number.js';

interface RecordFlags extends NatsFlags {
  readonly agent?: string[];
  readonly event?: string[];
  readonly history?: boolean;
  readonly limit?: number;
  readonly duration?: number;
  readonly drainMs: number;
}

export function recordCommand(): Command {
  const command = new Command('record')
    .summary('save events from the bus, for replay')
    .description('Appends events to a file, as the hooks left them, until Ctrl-C. The file holds conversations.')
    .argument('<file>', 'a JSON Lines file')
    .option('--agent <glob>', 'only these agents; may be repeated', repeated)
    .option('--event <name>', 'only these events; may be repeated', repeated)
    .option('--history', 'also save the conversation so far with each event, for hooks that read it')
    .option('--limit <n>', 'stop after this many events', wholeNumber(1))
    .option('--duration <seconds>', 'stop after this long', wholeNumber(1, 2_000_000))
    .option('--drain-ms <ms>', 'how long to wait at the end for open invocations', wholeNumber(0), 30_000);
  return withNatsOptions(command)
    .addHelpText(
      'after',
      examples(
        'hookbus record traffic.jsonl --duration 600',
        'hookbus record calls.jsonl --agent "support-*" --event BeforeToolCall --limit 1000',
      ),
    )
    .action(record);
}

async function record(file: string, { event, duration, drainMs, ...flags }: RecordFlags): Promise<void> {
  const [{ SetupError }, { eventsNamed }, { Recorder, RecordingFile, serveRecorder }, { withOperator }] =
    await Promise.all([
      import('hookbus'),
      import('hookbus/internal/events'),
      import('hookbus/internal/recording'),
      import('../with-operator.js'),
    ]);
  const say = (text: string) => console.error(safeLine(text));
  const { agent: agents, history, limit } = flags;
  const filter = { events: event && eventsNamed(event), agents, history, limit };
  if (filter.events?.some(({ name }) => name === 'ModelText')) {
    throw new SetupError(
      'ModelText is not recorded. Use --event AfterModelCall: replay runs stream hooks on its reply.',
    );
  }
  const recorder = new Recorder(await RecordingFile.open(file), filter);

  // Heard from before it registers, so that no signal leaves it registered.
  const signalled = stopSignal();
  const hungUp = new Promise((resolve) => process.on('SIGHUP', resolve));
  const untilStopped = async () => {
    say(`Recording to ${file} as the service ${recorder.name}. Ctrl-C stops it.`);
    const timeUp = new Promise((resolve) => duration && setTimeout(resolve, duration * 1000));
    await Promise.race([signalled, hungUp, timeUp, recorder.full]);
    say('Finishing the events and invocations in hand.');
  };
  const connectOptions = await connectOptionsFrom(flags);
  const unfinished = await withOperator(flags, 'record', (operator) =>
    serveRecorder(recorder, { operator, connectOptions, drainMs }, untilStopped),
  );

  if (unfinished > 0) {
    const advice = `Once they have ended, "hookbus record ${file} --duration 1" collects and clears those.`;
    say(`${plural(unfinished, 'invocation')} had not ended, and may store more events in NATS. ${advice}`);
  }
  if (recorder.writeError) throw recorder.writeError;
  console.log(safeLine(`Recorded ${plural(recorder.recorded, 'event')} to ${file}.`));
  await exit(0);
}
