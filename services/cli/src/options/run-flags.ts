import type { Command, Option } from 'commander';
import { type Pair, pairsOption } from './client.js';
import type { NatsFlags } from './nats.js';

export interface RunFlags extends NatsFlags {
  readonly since?: string;
  readonly until?: string;
  readonly agent?: string;
  readonly session?: string;
  readonly attribute?: Pair[];
  readonly json?: boolean;
}

export function withRunOptions(command: Command): Command {
  return command
    .option('--since <time>', 'a time ago such as 2h or 7d, or a date such as 2026-03-01T09:30, in UTC')
    .option('--until <time>', 'only runs that started before this')
    .option('--agent <name>', "only this agent's runs")
    .option('--session <id>', "only this conversation's runs")
    .addOption(attributeFilterOption());
}

export function attributeFilterOption(): Option {
  return pairsOption('--attribute <key=value>', 'only what has this attribute; may be repeated');
}
