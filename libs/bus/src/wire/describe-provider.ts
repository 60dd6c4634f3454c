import { type HookProvider, HookRegistry, SetupError } from 'hookbus';
import type { Hook } from 'hookbus/internal/contract';
import { InvalidValue } from 'hookbus/internal/values';
import { candidateOf, encodeManifest, readManifest, type ServiceManifest } from './manifest.js';

/** A provider's hooks, and in the same order the manifest that tells agents of them. Throws a `SetupError`. */
export function describeProvider(
  provider: HookProvider,
  { candidate = false } = {},
): { hooks: readonly Hook[]; manifest: ServiceManifest } {
  const registry = new HookRegistry();
  registry.addHook(provider);
  registry.seal();
  const { name, version } = provider;
  const stranger = registry.hooks.find(({ spec }) => spec.service !== name)?.spec.service;
  if (stranger) {
    throw new SetupError(
      `"${name}" adds the provider "${stranger}", but a worker is one service. Serve both, or call its registerHooks.`,
    );
  }
  const hooks = registry.hooks.filter(({ spec }) => !candidate || spec.kind !== 'observer');
  try {
    const specs = hooks.map(({ spec }) => spec);
    return { hooks, manifest: readManifest(candidate ? candidateOf(name) : name, encodeManifest(version, specs)) };
  } catch (error) {
    throw error instanceof InvalidValue ? new SetupError(`"${name}" can't be served: ${error.message}.`) : error;
  }
}
