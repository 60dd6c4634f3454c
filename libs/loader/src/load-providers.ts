import { type HookProvider, HookRegistry, SetupError } from 'hookbus';
import type { Build } from 'hookbus/bus';
import { explainLoadError } from './load-error.js';
import { loadDefaultExport } from './load-module.js';
import { isPython } from './python/interpreter.js';
import type { PythonFile } from './python/python-file.js';
import type { PythonOptions } from './python/python-process.js';
import { contentsOf } from './release/contents.js';
import { type FileRead, noteFileReads } from './release/file-reads.js';

export interface LoadedBuild extends Build {
  /** Set if its hooks run in Python. */
  readonly python?: PythonFile;
}

/**
 * Loads and checks every file, so that a fault in the last leaves none of them registered. Each provider comes with
 * a digest of what its file is made of.
 */
export async function loadBuilds(files: readonly string[], options: PythonOptions = {}): Promise<LoadedBuild[]> {
  const fileOf = new Map<string, string>();
  const builds: LoadedBuild[] = [];
  const earlierReads: FileRead[] = [];
  for (const file of files) {
    const { providers, ...rest } = await (isPython(file) ? loadPython(file, options) : loadModule(file, earlierReads));
    for (const provider of providers) {
      const other = fileOf.get(provider.name);
      if (other !== undefined) throw nameClash(provider.name, other, file);
      fileOf.set(provider.name, file);
      builds.push({ provider, ...rest });
    }
  }
  return builds;
}

export async function loadProviders(files: readonly string[], options?: PythonOptions): Promise<HookProvider[]> {
  return (await loadBuilds(files, options)).map(({ provider }) => provider);
}

/** It adds the files that it has read to `earlierReads`. */
async function loadModule(file: string, earlierReads: FileRead[]) {
  const { loaded: providers, reads } = await noteFileReads(async () =>
    providersIn(file, await loadDefaultExport(file)),
  );
  const contents = contentsOf(file, reads, earlierReads);
  earlierReads.push(...reads);
  return { providers, contents };
}

async function loadPython(file: string, options: PythonOptions) {
  // Only here, so that other workers don't pay for loading it.
  const { PythonFile } = await import('./python/python-file.js');
  const python = await PythonFile.load(file, options);
  return { providers: providersIn(file, python.providers), contents: python.contents, python };
}

function nameClash(service: string, first: string, second: string): SetupError {
  const where =
    first === second
      ? `${first} gives the service "${service}" twice`
      : `${first} and ${second} both define the service "${service}"`;
  return new SetupError(`${where}. Give each provider its own name.`);
}

function providersIn(file: string, exported: unknown): HookProvider[] {
  const candidates: unknown[] = [exported].flat();
  if (candidates.length === 0 || !candidates.every((candidate) => isProvider(candidate) || isClass(candidate))) {
    throw new SetupError(
      `The default export of ${file} is not a hook provider. ` +
        'Write "export default { name, registerHooks(registry) { … } }", or export such a class, or a list of them.',
    );
  }
  return candidates.map((candidate) => {
    const { provider, hooks } = tryOut(file, candidate);
    if (hooks > 0) return provider;
    throw new SetupError(
      `"${provider.name}" in ${file} has no hooks. Add a callback, guard or observer in ${isPython(file) ? 'register_hooks' : 'registerHooks'}.`,
    );
  });
}

function tryOut(file: string, candidate: HookProvider | ProviderClass): { provider: HookProvider; hooks: number } {
  try {
    const provider = isProvider(candidate) ? candidate : new candidate();
    const registry = new HookRegistry();
    registry.addHook(provider);
    return { provider, hooks: registry.hooks.length };
  } catch (cause) {
    throw new SetupError(explainLoadError(file, cause), { cause });
  }
}

type ProviderClass = new () => HookProvider;

function isProvider(value: unknown): value is HookProvider {
  return typeof (value as Partial<HookProvider> | null | undefined)?.registerHooks === 'function';
}

function isClass(value: unknown): value is ProviderClass {
  return typeof value === 'function' && (isProvider(value.prototype) || String(value).startsWith('class'));
}
