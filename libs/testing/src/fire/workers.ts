import { type EventType, type HookProvider, SetupError } from 'hookbus';
import { Loopback } from 'hookbus/internal/bus/loopback';
import type { Hook } from 'hookbus/internal/contract';

/** As in a worker, a provider registers once, so what its hooks keep in memory lasts from one event to the next. */
const workers = new WeakMap<HookProvider, Loopback>();

/** Throws a `SetupError` if there are none, as a test of no hook could never fail. */
export function hooksOn(providers: readonly HookProvider[], type: EventType): Hook[] {
  const served = providers.map(workerFor);
  const twin = providers.find(({ name }, index) => providers.findIndex((other) => other.name === name) < index);
  if (twin) throw new SetupError(`Two hook providers are named "${twin.name}". Give each its own name.`);

  const hooks = served.flatMap((worker) => worker.hooksOn(type.name));
  if (hooks.length > 0) return hooks;
  const events = new Set(served.flatMap(({ specs }) => specs.map(({ event }) => event)));
  const advice = events.size > 0 ? `Fire one that has: ${[...events].join(', ')}` : 'Pass a provider';
  throw new SetupError(`${type.name} has no hook here. ${advice}.`);
}

function workerFor(provider: HookProvider): Loopback {
  const worker = workers.get(provider) ?? new Loopback(provider);
  workers.set(provider, worker);
  return worker;
}
