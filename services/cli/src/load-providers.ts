import { type HookProvider, HookRegistry, SetupError } from 'hookbus';
import { explainLoadError } from './load-error.js';
import { loadDefaultExport } from './load-module.js';

/** Loads and checks every file, so that a fault in the last leaves none of them registered. */
export async function loadProviders(files: readonly string[]): Promise<HookProvider[]> {
  const fileOf = new Map<string, string>();
  const providers: HookProvider[] = [];
  for (const file of files) {
    for (const provider of providersIn(file, await loadDefaultExport(file))) {
      const other = fileOf.get(provider.name);
      if (other !== undefined) throw nameClash(provider.name, other, file);
      fileOf.set(provider.name, file);
      providers.push(provider);
    }
  }
  return providers;
}

export function nameClash(service: string, first: string, second: string): SetupError {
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
