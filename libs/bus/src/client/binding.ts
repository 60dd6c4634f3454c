import { HookError, type InvocationContext } from 'hookbus';
import { agentNamesOf, type Failure, type HookSpec, matches } from 'hookbus/internal/contract';
import type { CatalogEntry } from '../catalog/catalog.js';
import { type ServiceManifest, serviceAt } from '../wire/manifest.js';

/** Which of the catalog's services bind an agent, and when its invocations may not start at all. */
export class Binding {
  readonly #required: ReadonlySet<string>;
  readonly #allowed: ReadonlySet<string> | undefined;

  constructor(
    private readonly namespace: string,
    { require, allow }: { readonly require?: readonly string[]; readonly allow?: readonly string[] },
  ) {
    this.#required = new Set(require);
    this.#allowed = allow && new Set(allow);
  }

  consults(address: string): boolean {
    return this.#allowed?.has(serviceAt(address)) ?? true;
  }

  /** Throws a `HookError` if a required service is missing, or one that binds can't be read. */
  manifestsIn(entries: ReadonlyMap<string, CatalogEntry>): ServiceManifest[] {
    for (const service of this.#required) {
      if ((entries.get(service) ?? 'removed') !== 'removed') continue;
      const detail = `is required but not registered in the namespace "${this.namespace}". Start its worker.`;
      throw blocked(service, { code: 'unavailable', detail });
    }
    const manifests: ServiceManifest[] = [];
    for (const [address, entry] of entries) {
      const service = serviceAt(address);
      if (entry === 'removed' || !this.consults(address)) continue;
      if (!('unreadable' in entry)) {
        // A candidate goes ahead of the live version, so that it is tried on the same input.
        if (address === service) manifests.push(entry);
        else manifests.unshift(entry);
      } else if (address === service) {
        const advice = `Upgrade this agent, or take the service out with "hookbus remove ${service}" and restart its worker.`;
        throw blocked(service, {
          code: 'invalid',
          detail: `has a catalog entry that can't be read: ${entry.unreadable}. ${advice}`,
        });
      }
    }
    return manifests;
  }

  /** Throws a `HookError` if a required service has been left with no say. Its observers don't stand in for its guards. */
  checkEnforced(
    context: InvocationContext,
    { address, specs: declared }: ServiceManifest,
    binding: readonly HookSpec[],
  ): void {
    if (!this.#required.has(address)) return;
    const onlyObserves = declared.every(({ kind }) => kind === 'observer');
    const names = agentNamesOf(context);
    const hasSay = ({ kind, agents }: HookSpec) => (onlyObserves || kind !== 'observer') && matches(agents, names);
    if (binding.some((spec) => !spec.shadow && hasSay(spec))) return;
    const detail = declared.some(hasSay)
      ? `is required, but all of its hooks are shadowed or disabled. Run "hookbus enable ${address}", or deploy it unshadowed.`
      : `is required, but has no hook for the agent "${context.agent}". Check the "agents" of its hooks, or take it out of this agent's require.`;
    throw blocked(address, { code: 'unavailable', detail });
  }
}

/** A name in `allow` may be a service that has yet to start. If it is a typo, the service that was meant is left out. */
export function warnOfMisspeltAllow(
  allow: readonly string[] | undefined,
  entries: ReadonlyMap<string, CatalogEntry>,
): void {
  const registered = [...entries]
    .filter(([address, entry]) => entry !== 'removed' && address === serviceAt(address))
    .map(([name]) => name);
  const unknown = allow?.filter((name) => !registered.includes(name)) ?? [];
  const leftOut = registered.filter((name) => !allow?.includes(name));
  if (unknown.length === 0 || leftOut.length === 0) return;
  process.emitWarning(
    `allow names ${unknown.join(', ')}, which is not registered, and leaves out ${leftOut.join(', ')}, whose hooks won't apply.`,
  );
}

export function blocked(service: string | undefined, failure: Failure): HookError {
  return new HookError({ service, event: 'BeforeInvocation' }, failure);
}
