import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const AWS_PACKAGE = /^@(aws|aws-[\w-]+|smithy)\//;

/** Every copy of an AWS package that the project in `dir` runs with, as sorted "name@version", from its lockfile. */
export function lockedAwsPackages(dir: string, lockfile = 'package-lock.json'): string[] {
  const { packages } = JSON.parse(readFileSync(join(dir, lockfile), 'utf8'));
  return Object.entries<{ version: string; dev?: boolean }>(packages)
    .filter(([, { dev }]) => !dev)
    .map(([path, { version }]) => `${path.split('node_modules/').at(-1)}@${version}`)
    .filter((name) => AWS_PACKAGE.test(name))
    .sort();
}

/** The same, for what npm has put into the `node_modules` of `dir`. */
export function installedAwsPackages(dir: string): string[] {
  return lockedAwsPackages(dir, 'node_modules/.package-lock.json');
}
