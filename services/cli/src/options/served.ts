import { type Command, Option } from 'commander';
import { drainOption, hostOption, servicesOption, withServiceOptions } from './hosting.js';
import { wholeNumber } from './whole-number.js';

/** The options of the commands that serve invocations over gRPC. */
export interface ServedFlags {
  readonly host: string;
  readonly port: number;
  readonly require?: string[];
  readonly allow?: string[];
  readonly pendingWriter?: string[];
  readonly promptDuringPause?: 'decline' | 'refuse';
  readonly drainMs: number;
}

const option = (flags: string, description: string, variable: string) => new Option(flags, description).env(variable);
export function withServedOptions(
  command: Command,
  { port, portVariable }: { port: number; portVariable: string },
): Command {
  command
    .addOption(hostOption())
    .addOption(
      option('--port <port>', 'for gRPC; 0 takes a free one', portVariable)
        .argParser(wholeNumber(0, 65_535))
        .default(port),
    );
  return withServiceOptions(command)
    .addOption(
      servicesOption('--pending-writer <services...>', 'let these services restore a pause', 'HOOKBUS_PENDING_WRITERS'),
    )
    .addOption(
      option(
        '--prompt-during-pause <effect>',
        'decline the pending calls (the default), or refuse the prompt',
        'HOOKBUS_PROMPT_DURING_PAUSE',
      ).choices(['decline', 'refuse']),
    )
    .addOption(drainOption());
}
