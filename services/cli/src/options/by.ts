import { hostname, userInfo } from 'node:os';
import { Option } from 'commander';

export function byOption(): Option {
  return new Option('--by <name>', 'who gives the order, for the record').default(
    `${userName()}@${hostname()}`,
    'user@host',
  );
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container often runs under an id that has no name.
    return `uid-${process.getuid?.()}`;
  }
}
