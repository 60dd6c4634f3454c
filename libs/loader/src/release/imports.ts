import { readFileSync, realpathSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { join, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { manifest } from 'hookbus/internal/manifest';
import { createJiti } from 'jiti';
import { specifiersIn } from './specifiers.js';

const CODE_FILE = /\.[cm]?[jt]sx?$/;

export interface Imports {
  /** The user's own files, starting with those that were given, in the order in which they are imported. */
  readonly files: readonly string[];
  /** Each as `name@version`. */
  readonly packages: readonly string[];
  /** False if a local import names a file that isn't there. */
  readonly isComplete: boolean;
}

/** What files import, and what that imports in turn. It is read from their text, so they need not load. */
export function importsOf(entries: readonly string[]): Imports {
  const files = new Set(entries.map((entry) => resolve(entry)));
  const packages = new Set<string>();
  let isComplete = true;
  for (const file of files) {
    const imported = directImportsOf(file);
    if (!imported) isComplete = false;
    for (const { specifier, path, version } of imported ?? []) {
      if (version !== undefined) packages.add(`${packageName(specifier)}@${version}`);
      else if (path !== undefined) files.add(path);
      else if (isLocal(specifier)) isComplete = false;
    }
  }
  return { files: [...files], packages: [...packages].sort(), isComplete };
}

export function isInstalled(path: string): boolean {
  return path.includes(`${sep}node_modules${sep}`);
}

export function isCode(path: string): boolean {
  return CODE_FILE.test(path);
}

/** Nothing, if the file can't be read. A package that is linked from a workspace counts as the user's own files. */
function directImportsOf(file: string): { specifier: string; path?: string; version?: string }[] | undefined {
  try {
    const real = realpathSync(file);
    const resolver = createJiti(real, { fsCache: false });
    const specifiers = isCode(real) ? specifiersIn(real, readFileSync(real, 'utf8')) : [];
    return specifiers
      .filter((specifier) => !isBuiltin(specifier))
      .map((specifier) => {
        if (packageName(specifier) === 'hookbus') return { specifier, version: manifest.version };
        const url = resolver.esmResolve(specifier, { try: true });
        const path = url?.startsWith('file:') ? fileURLToPath(url) : undefined;
        if (path === undefined || !isInstalled(path) || isLocal(specifier)) return { specifier, path };
        return { specifier, version: versionOf(packageName(specifier), real) };
      });
  } catch {
    return undefined;
  }
}

function isLocal(specifier: string): boolean {
  return /^[.#/]/.test(specifier);
}

function packageName(specifier: string): string {
  return specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
}

/** A package's `exports` may hide its package.json, so this looks where Node would. */
function versionOf(name: string, importer: string): string {
  for (const folder of createRequire(importer).resolve.paths(name) ?? []) {
    try {
      return String(
        (JSON.parse(readFileSync(join(folder, name, 'package.json'), 'utf8')) as { version: unknown }).version,
      );
    } catch {
      // It is in a folder further up.
    }
  }
  return 'unknown';
}
