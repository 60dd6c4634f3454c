import { type Command, Option } from 'commander';
import { DEFAULT_HEALTH_HOST } from 'hookbus/internal/lifecycle';
import { wholeNumber } from './whole-number.js';

export function withHealthOptions(command: Command): Command {
  return command
    .addOption(
      new Option('--health-port <port>', 'serve /livez, /readyz and /metrics; 0 takes a free port')
        .env('HOOKBUS_HEALTH_PORT')
        .argParser(wholeNumber(0, 65_535)),
    )
    .addOption(
      new Option('--health-host <host>', 'where that port listens; there is no login')
        .env('HOOKBUS_HEALTH_HOST')
        .default(DEFAULT_HEALTH_HOST),
    );
}
