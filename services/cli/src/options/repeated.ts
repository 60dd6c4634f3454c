import { InvalidArgumentError } from 'commander';

/** A parser for an option that may be given again. Commas are left alone, as a glob may hold them. */
export function repeated(value: string, earlier: readonly string[] = []): string[] {
  if (value === '') throw new InvalidArgumentError('Give a name.');
  return [...earlier, value];
}
