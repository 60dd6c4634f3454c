import { type Command, InvalidArgumentError, Option } from 'commander';
import { wholeNumber } from './whole-number.js';

export interface HttpFlags {
  readonly httpPort?: number;
  readonly allowOrigin?: string[];
}

export function withHttpOptions(command: Command): Command {
  return command
    .addOption(
      new Option('--http-port <port>', 'also serve the agent as JSON and server-sent events; 0 takes a free port')
        .env('HOOKBUS_HTTP_PORT')
        .argParser(wholeNumber(0, 65_535)),
    )
    .addOption(allowOriginOption());
}

export function allowOriginOption(): Option {
  return new Option('--allow-origin <origins>', 'let pages of these origins call that port; may be repeated')
    .env('HOOKBUS_ALLOW_ORIGINS')
    .argParser(addOrigins);
}

function addOrigins(list: string, earlier: string[] = []): string[] {
  const origins = list.split(/[\s,]+/).filter(Boolean);
  if (origins.length === 0) throw new InvalidArgumentError('Name an origin, such as http://localhost:5173.');
  return [...earlier, ...origins];
}
