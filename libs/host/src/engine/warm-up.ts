import type { HookProvider } from 'hookbus';
import { untilAborted } from 'hookbus/internal/async';

/** By provider, since many agents may share one. */
const warmUps = new WeakMap<HookProvider, Promise<void> | 'done'>();

/** Waits until each provider has warmed up, or for an abort. Gives no promise if there is nothing to wait for. */
export function warmUp(providers: readonly HookProvider[], signal: AbortSignal): Promise<unknown> | undefined {
  const cold = providers.filter((provider) => provider.warmUp && warmUps.get(provider) !== 'done');
  return cold.length === 0 ? undefined : untilAborted(signal, Promise.all(cold.map(warmUpOnce)));
}

/** One that has failed is tried again by the next invocation. */
async function warmUpOnce(provider: HookProvider): Promise<void> {
  const warming = warmUps.get(provider) ?? Promise.resolve(provider.warmUp?.());
  warmUps.set(provider, warming);
  try {
    await warming;
    warmUps.set(provider, 'done');
  } catch (error) {
    warmUps.delete(provider);
    throw error;
  }
}
