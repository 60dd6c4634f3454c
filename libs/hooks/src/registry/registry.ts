import { isPlainObject } from '../data/value.js';
import { SetupError } from '../errors.js';
import type { EventType } from '../events/event-type.js';
import type { HookKind } from '../events/field-names.js';
import { EVENTS_BY_NAME, type EventName } from '../events/table.js';
import type { CallbackEvent, GuardEvent, ObservedEvent } from '../events/views.js';
import type { Hook, HookSource, OpenHooks } from '../hook.js';
import { checkName, checkSetup } from '../setup.js';
import { type HookFunction, LocalHook } from './local-hook.js';
import { ObserverQueue } from './observer-queue.js';
import {
  DEFAULT_SETTINGS,
  type HookOptions,
  type HookSettings,
  type HookSpec,
  optionsSchema,
  SETTING_NAMES,
  specSchema,
} from './spec.js';

/** A service: hooks that ship together. Its own settings are the defaults of its hooks. */
export interface HookProvider extends HookSettings {
  readonly name: string;
  /** Shown in traces and decisions. */
  readonly version?: string;
  registerHooks(registry: HookRegistry): void;
  /** Awaited before a worker takes events, and before an agent's first invocation. No hook's timeout counts it. */
  warmUp?(): Promise<void>;
}

type Service = Omit<HookProvider, 'registerHooks'>;
type Vetoable = EventType & { writes: { cancel: unknown } };

/** The service of hooks that are added straight to an agent. */
const OWN_SERVICE: Service = { name: 'local' };

/** A provider may be named like the agent's own hooks, so a name doesn't say whose a hook is. */
const providerOf = new WeakMap<LocalHook, Service>();

const NEAR_MISSES = Object.entries({
  tool: 'tools',
  agent: 'agents',
  timeout: 'timeoutMs',
  shadowed: 'shadow',
  order: 'priority',
});

/** What a registry holds at one moment. It is replaced and never edited, so an invocation can keep it. */
export interface Registered {
  readonly hooks: readonly LocalHook[];
  /** The same hooks in the same order, with each observer behind its queue. */
  readonly runnable: readonly Hook[];
  readonly providers: readonly HookProvider[];
}

/** Takes out what was added. Invocations that are under way keep it. */
type Remove = () => void;

/** Collects hooks. What is added or removed binds the invocations that start afterwards. */
export class HookRegistry implements HookSource {
  #service = OWN_SERVICE;
  #shared = { registered: { hooks: [], runnable: [], providers: [] } as Registered, sealed: false };

  /** The hooks, as they were registered. */
  get hooks(): readonly LocalHook[] {
    return this.#shared.registered.hooks;
  }

  /** @internal */
  get registered(): Registered {
    return this.#shared.registered;
  }

  /** Returns a function that removes the provider and all of its hooks. */
  addHook(provider: HookProvider): Remove {
    checkProvider(provider);
    const { name } = provider;
    const before = this.registered;
    if (before.providers.some((other) => other.name === name)) {
      throw new SetupError(`Two hook providers are named "${name}". Give each its own name.`);
    }
    this.#shared.registered = { ...before, providers: [...before.providers, provider] };
    const scoped = new HookRegistry();
    scoped.#service = provider;
    scoped.#shared = this.#shared;
    try {
      const returned: unknown = provider.registerHooks(scoped);
      if (returned instanceof Promise) {
        returned.catch(() => {});
        throw new SetupError(
          `registerHooks of "${name}" is async, so its hooks could come too late. Await what it needs beforehand.`,
        );
      }
    } catch (error) {
      // Half a service is worse than none: its Before hook might open what no After hook closes.
      this.#shared.registered = before;
      scoped.#shared = new HookRegistry().#shared;
      throw error;
    }
    return () => {
      if (scoped.#shared !== this.#shared) return;
      this.#remove((hook) => providerOf.get(hook) === provider, provider);
      scoped.#shared = new HookRegistry().#shared;
    };
  }

  /**
   * Callbacks run one at a time, in order, and may write the event's writable fields. With a list of events, the
   * function becomes one hook on each. Like the other two, it returns a function that removes what it added.
   */
  addCallback<T extends EventType>(
    types: T | readonly T[],
    callback: (event: CallbackEvent<T>) => unknown,
    options?: HookOptions,
  ): Remove {
    return this.#add('callback', types, callback, options);
  }

  /**
   * Guards run together after the last callback. They can only veto, and nothing lifts a veto.
   * A guard vetoes by setting `event.cancel`, and returns nothing.
   */
  addGuard<T extends Vetoable>(
    types: T | readonly T[],
    guard: (event: GuardEvent<T>) => void | Promise<void>,
    options?: HookOptions,
  ): Remove {
    return this.#add('guard', types, guard, options);
  }

  /** Observers get events as they ended, and the loop doesn't wait. Several types share one queue. */
  addObserver<T extends EventType>(
    types: T | readonly T[],
    observer: (event: ObservedEvent<T>) => unknown,
    options?: HookOptions,
  ): Remove {
    return this.#add('observer', types, observer, options);
  }

  /** Refuses further changes. For a worker, whose hooks are published once. */
  seal(): void {
    this.#shared.sealed = true;
  }

  /** A registry that starts with the same hooks. */
  clone(): HookRegistry {
    const clone = new HookRegistry();
    clone.#shared.registered = this.registered;
    return clone;
  }

  async open(): Promise<OpenHooks> {
    return { hooks: this.registered.runnable, close: async () => {} };
  }

  #add(kind: HookKind, given: EventType | readonly EventType[], run: HookFunction, options: HookOptions = {}): Remove {
    const what = `A hook of "${this.#service.name}"`;
    const types: readonly EventType[] = [given].flat();
    if (this.#shared.sealed) throw new SetupError(`${what} came after its worker started. Add it in registerHooks.`);
    if (types.length === 0 || !types.every((type) => Object.hasOwn(EVENTS_BY_NAME, type?.name))) {
      throw new SetupError(`${what} has no event. Pass one that "hookbus" exports, such as BeforeToolCallEvent.`);
    }
    if (typeof run !== 'function') throw new SetupError(`${what} has no function to run.`);
    checkSetup(what, optionsSchema, options);

    const events = [...new Set(types.map((type) => type.name as EventName))];
    const nameOn = (event: EventName) => {
      if (kind === 'observer') return this.#freeName(events[0] as EventName, options.name);
      return this.#freeName(event, options.name && Array.isArray(given) ? `${options.name}-${event}` : options.name);
    };
    const added = events.map(
      (event) => new LocalHook(this.#specFor({ kind, event, name: nameOn(event) }, options), run),
    );
    for (const hook of added) providerOf.set(hook, this.#service);
    const queue = kind === 'observer' ? new ObserverQueue() : undefined;
    const { hooks, runnable, providers } = this.registered;
    this.#shared.registered = {
      hooks: [...hooks, ...added],
      runnable: [...runnable, ...added.map((hook) => queue?.wrap(hook) ?? hook)],
      providers,
    };
    return () => this.#remove((hook) => added.includes(hook));
  }

  #remove(goes: (hook: LocalHook) => boolean, provider?: HookProvider): void {
    if (this.#shared.sealed) {
      throw new SetupError(
        `A worker's hooks can't be removed while it runs. Use "hookbus disable", or deploy it anew.`,
      );
    }
    const { hooks, runnable, providers } = this.registered;
    this.#shared.registered = {
      hooks: hooks.filter((hook) => !goes(hook)),
      runnable: runnable.filter((_hook, index) => !goes(hooks[index] as LocalHook)),
      providers: providers.filter((other) => other !== provider),
    };
  }

  #freeName(event: EventName, chosen: string | undefined): string {
    const siblings = this.hooks.map((hook) => hook.spec).filter((spec) => spec.service === this.#service.name);
    const isTaken = (name: string) => siblings.some((spec) => spec.name === name);
    if (chosen === undefined) {
      let position = siblings.filter((spec) => spec.event === event).length + 1;
      while (isTaken(`${event}-${position}`)) position++;
      return `${event}-${position}`;
    }
    if (!isTaken(chosen)) return chosen;
    throw new SetupError(`Two hooks of "${this.#service.name}" are named "${chosen}". Give each its own name.`);
  }

  #specFor(identity: Pick<HookSpec, 'kind' | 'event' | 'name'>, options: HookOptions): HookSpec {
    const { name: service, version } = this.#service;
    const spec: Record<string, unknown> = { ...DEFAULT_SETTINGS, ...identity, service, ...(version && { version }) };
    const { aboutTools, phase } = EVENTS_BY_NAME[identity.event];
    for (const setting of SETTING_NAMES) {
      const inherits = setting === 'tools' ? aboutTools : setting !== 'split' || phase === 'stream';
      const value = options[setting] ?? (inherits ? this.#service[setting] : undefined);
      if (value !== undefined) spec[setting] = value;
    }
    checkSetup(`The hook ${service}/${identity.name}`, specSchema, spec);
    return spec;
  }
}

function checkProvider(provider: HookProvider): void {
  if (typeof provider?.registerHooks !== 'function') {
    throw new SetupError('A hook provider must be an object with a name and a registerHooks(registry) method.');
  }
  checkName('service name', provider.name);
  // A class may have such fields for its own use. In a literal they can only be meant as settings.
  const [mistyped, meant] = (isPlainObject(provider) && NEAR_MISSES.find(([key]) => key in provider)) || [];
  if (!mistyped) return;
  throw new SetupError(`"${provider.name}" has a property "${mistyped}", which is no setting. Use ${meant}.`);
}
