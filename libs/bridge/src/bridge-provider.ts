import type { BeforeToolCallEvent, HookProvider, HookSettings } from 'hookbus';
import { eventsNamed } from 'hookbus/internal/events';
import type { Endpoint } from './endpoint.js';
import { notify, type RelayedEvent, relay } from './relay.js';

export interface BridgeSettings extends Omit<HookSettings, 'tools' | 'agents'> {
  readonly name: string;
  readonly serviceVersion?: string;
  readonly event: readonly string[];
  readonly kind: 'callback' | 'guard' | 'observer';
  readonly tool?: readonly string[];
  readonly agent?: readonly string[];
}

/** A service whose hooks are all one HTTP endpoint. */
export function bridgeProvider(endpoint: Endpoint, settings: BridgeSettings): HookProvider {
  const { name, serviceVersion, kind, tool, agent, priority, timeoutMs, onFailure } = settings;
  const { shadow, history, holdStream, ordered, split } = settings;
  const defaults = { priority, timeoutMs, onFailure, shadow, history, holdStream, ordered, split };
  const types = eventsNamed(settings.event);
  // As the service's own, these pass over the events that they don't apply to. With no other, the registry must refuse them.
  const strict = {
    ...(!types.some(({ aboutTools }) => aboutTools) && { tools: tool }),
    ...(!types.some(({ phase }) => phase === 'stream') && { split }),
  };
  return {
    name,
    version: serviceVersion,
    tools: tool,
    agents: agent,
    ...defaults,
    registerHooks(registry) {
      if (kind === 'observer') {
        registry.addObserver(types, (event) => notify(endpoint, event), { ...strict, name: 'http' });
        return;
      }
      const run = (event: unknown) => relay(endpoint, event as RelayedEvent);
      for (const type of types) {
        const options = { ...strict, name: `http-${type.name}` };
        // The registry refuses a guard on an event that has nothing to veto.
        if (kind === 'guard') registry.addGuard(type as typeof BeforeToolCallEvent, run, options);
        else registry.addCallback(type, run, options);
      }
    },
  };
}
