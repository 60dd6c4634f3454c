import { createRequire } from 'node:module';

/** The package.json of this copy of hookbus. */
export const manifest = createRequire(import.meta.url)('hookbus/package.json') as {
  readonly version: string;
  readonly files: readonly string[];
  readonly dependencies: Readonly<Record<string, string>>;
  readonly devDependencies: Readonly<Record<string, string>>;
  readonly exports: Readonly<Record<string, string>>;
};
