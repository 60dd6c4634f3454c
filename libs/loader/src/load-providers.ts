import { type HookProvider, HookRegistry, SetupError } from 'hookbus';
import type { Build } from 'hookbus/bus';
import { explainLoadError } from './load-error.js';
import { loadDefaultExport } from './load-module.js';
import { contentsOf } from './release/contents.js';
import { type FileRead, noteFileReads } from './release/file-reads.js';

/**
 * Loads and checks every file, so that a fault in the last leaves none of them registered. Each provider comes with
 * a digest of what its file is made of.
 */
export async function loadBuilds(files: readonly string[]): Promise<Build[]> {
  const fileOf = new Map<string, string>();
  const builds: Build[] = [];
  const earlierReads: FileRead[] = [];
  for (const file of files) {
    const { loaded: providers, reads } = await noteFileReads(async () =>
      providersIn(file, await loadDefaultExport(file)),
    );
    const contents = contentsOf(file, reads, earlierReads);
    earlierReads.push(...reads);
    for (const provider of providers) {
      const other = fileOf.get(provider.name);
      if (other !== undefined) throw nameClash(provider.name, other, file);
      fileOf.set(provider.name, file);
      builds.push({ provider, contents });
    }
  }
  return builds;
}

export async function loadProviders(files: readonly string[]): Promise<HookProvider[]> {
  return (await loadBuilds(files)).map(({ provider }) => provider);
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
      `"${provider.name}" in ${file} has no hooks. Add a callback, guard or observer in registerHooks.`,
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
