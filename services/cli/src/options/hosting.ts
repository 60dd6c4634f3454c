import { type Command, InvalidArgumentError, Option } from 'commander';
import { wholeNumber } from './whole-number.js';

/** The options of every command that runs invocations for others. */

export const DEFAULT_HOST = '127.0.0.1';

export function hostOption(): Option {
  return new Option('--host <host>', 'off loopback, it needs TLS and a login')
    .env('HOOKBUS_HOST')
    .default(DEFAULT_HOST);
}

export function drainOption(): Option {
  return new Option('--drain-ms <ms>', 'how long calls may go on after SIGTERM')
    .env('HOOKBUS_DRAIN_MS')
    .argParser(wholeNumber(0))
    .default(20_000);
}

export function servicesOption(flags: string, description: string, variable: string): Option {
  return new Option(flags, description).env(variable).argParser(addServices);
}

export function withServiceOptions(command: Command): Command {
  return command
    .addOption(servicesOption('--require <services...>', 'run no invocation without these services', 'HOOKBUS_REQUIRE'))
    .addOption(servicesOption('--allow <services...>', 'consult only these services', 'HOOKBUS_ALLOW'));
}

/** An empty list is refused: it is more likely a variable that wasn't set than a wish for no guards. */
function addServices(list: string, earlier: string[] = []): string[] {
  const names = list.split(/[\s,]+/).filter(Boolean);
  if (names.length === 0) throw new InvalidArgumentError('Name at least one service.');
  return [...earlier, ...names];
}
