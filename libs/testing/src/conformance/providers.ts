import type {
  CallbackEvent,
  EventType,
  GuardEvent,
  HookOptions,
  HookProvider,
  HookRegistry,
  ObservedEvent,
} from 'hookbus';

/** Short ways to write a provider. The only hook of a service is named `hook`. */

export function service(
  name: string,
  registerHooks: (registry: HookRegistry) => void,
  settings?: Omit<HookProvider, 'name' | 'registerHooks'>,
): HookProvider {
  return { ...settings, name, registerHooks };
}

export function callback<T extends EventType>(
  name: string,
  type: T,
  run: (event: CallbackEvent<T>) => unknown,
  options?: HookOptions,
): HookProvider {
  return service(name, (registry) => registry.addCallback(type, run, { name: 'hook', ...options }));
}

export function guard<T extends EventType & { writes: { cancel: unknown } }>(
  name: string,
  type: T,
  run: (event: GuardEvent<T>) => void | Promise<void>,
  options?: HookOptions,
): HookProvider {
  return service(name, (registry) => registry.addGuard(type, run, { name: 'hook', ...options }));
}

export function observer<T extends EventType>(
  name: string,
  types: T | readonly T[],
  run: (event: ObservedEvent<T>) => unknown,
  options?: HookOptions,
): HookProvider {
  return service(name, (registry) => registry.addObserver(types, run, { name: 'hook', ...options }));
}

export function cancelWith(cancel: boolean | string) {
  return (event: { cancel?: boolean | string }) => {
    event.cancel = cancel;
  };
}

export function fail(): never {
  throw new Error('boom');
}

export function hang(): Promise<never> {
  return new Promise(() => {});
}

export async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
}

/** Takes away the types, as a hook written in JavaScript would. */
export function untyped(value: unknown): Record<string, unknown> {
  return value as Record<string, unknown>;
}
