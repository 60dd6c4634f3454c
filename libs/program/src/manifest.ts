import { createRequire } from 'node:module';
import { dirname } from 'node:path';

const require = createRequire(import.meta.url);

/** The folder of this copy of hookbus, whether it is installed or a checkout. */
export const PACKAGE_ROOT = dirname(require.resolve('hookbus/package.json'));

/** The package.json of this copy of hookbus. */
export const manifest = require('hookbus/package.json') as {
  readonly version: string;
  readonly bin: { readonly hookbus: string };
  readonly files: readonly string[];
  readonly dependencies: Readonly<Record<string, string>>;
  readonly devDependencies: Readonly<Record<string, string>>;
  readonly exports: Readonly<Record<string, string>>;
};
